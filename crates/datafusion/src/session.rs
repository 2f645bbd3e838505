//! Setting DataFusion up for Vortex.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::datasource::provider::DefaultTableFactory;
use datafusion::execution::SessionState;
use datafusion::execution::object_store::{DefaultObjectStoreRegistry, ObjectStoreRegistry};
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::prelude::{SessionConfig, SessionContext};
use object_store::ObjectStore;
use url::{Position, Url};
use vortical::io::remote::Remote;

use crate::{EXTENSION, VortexFormatFactory, VortexTableOptions, external};

/// Adds the Vortex format to a session, and the `vortex.*` options unless it has them.
pub fn register(state: &mut SessionState) -> Result<()> {
    let extensions = &mut state.config_mut().options_mut().extensions;
    if extensions.get::<VortexTableOptions>().is_none() {
        extensions.insert(VortexTableOptions::default());
    }
    state.table_factories_mut().entry(EXTENSION.to_uppercase()).or_insert_with(|| Arc::new(DefaultTableFactory::new()));
    state.register_file_format(Arc::new(VortexFormatFactory::new()), true)
}

/// A session with the Vortex format and the [`runtime_env`], in which a quoted path or URL is a table.
pub fn session() -> Result<SessionContext> {
    let config = SessionConfig::new().with_information_schema(true);
    let session = SessionContext::new_with_config_rt(config, runtime_env().build_arc()?).enable_url_table();
    register(&mut session.state_ref().write())?;
    Ok(session)
}

/// A runtime that connects to the object store of any URL, with the credentials in the environment. It lists
/// directories anew for each query, where DataFusion's default never notices that their files have changed.
pub fn runtime_env() -> RuntimeEnvBuilder {
    RuntimeEnvBuilder::new().with_object_store_registry(Arc::new(Stores::default())).with_object_list_cache_limit(0)
}

#[derive(Debug, Default)]
struct Stores(DefaultObjectStoreRegistry);

impl ObjectStoreRegistry for Stores {
    fn register_store(&self, url: &Url, store: Arc<dyn ObjectStore>) -> Option<Arc<dyn ObjectStore>> {
        self.0.register_store(url, store)
    }

    fn deregister_store(&self, url: &Url) -> Result<Arc<dyn ObjectStore>> {
        self.0.deregister_store(url)
    }

    fn get_store(&self, url: &Url) -> Result<Arc<dyn ObjectStore>> {
        self.0.get_store(url).or_else(|_| {
            let store =
                Remote::parse(&url[..Position::BeforePath], &[]).and_then(|root| root.store()).map_err(external)?;
            self.0.register_store(url, store.clone());
            Ok(store)
        })
    }
}
