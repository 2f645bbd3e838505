//! Clients for URLs.

use std::sync::Arc;

use object_store::ClientOptions;
use object_store::ObjectStore;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use object_store::azure::MicrosoftAzureBuilder;
use object_store::gcp::GoogleCloudStorageBuilder;
use object_store::http::HttpBuilder;
use object_store::path::Path;
use url::Url;
use vortical_error::{Result, invalid};

use super::runtime::PerProcess;

/// A bucket, a single file on the web, or whatever the caller has configured.
pub enum Store {
    Given(Arc<dyn ObjectStore>),
    /// Keeps what it takes to connect again after a fork.
    Url {
        url: Url,
        options: Vec<(String, String)>,
        client: PerProcess<Arc<dyn ObjectStore>>,
    },
}

impl Store {
    pub fn for_url(text: &str, options: &[(String, String)]) -> Result<(Self, Path)> {
        let malformed = |error| invalid!("not a valid URL: {error}");
        let (scheme, rest) =
            text.split_once("://").ok_or(url::ParseError::RelativeUrlWithoutBase).map_err(malformed)?;
        // A web URL is sent as it is, since a signature may cover its path and query.
        let (url, key) = match rest.split_once('/') {
            Some((bucket, key)) if !is_web(&scheme.to_ascii_lowercase()) => (format!("{scheme}://{bucket}/"), key),
            _ => (text.to_owned(), ""),
        };
        let url = Url::parse(&url).map_err(malformed)?;
        let store = Self::Url { url, options: options.to_vec(), client: PerProcess::new() };
        store.client()?;
        Ok((store, Path::parse(key).map_err(|error| invalid!("{error}").in_file(text))?))
    }

    pub fn client(&self) -> Result<Arc<dyn ObjectStore>> {
        match self {
            Self::Given(client) => Ok(client.clone()),
            Self::Url { url, options, client } => {
                client.get(|| connect(url, options).map_err(|error| invalid!("{error}").in_file(self.name())))
            }
        }
    }

    pub fn is_web(&self) -> bool {
        matches!(self, Self::Url { url, .. } if is_web(url.scheme()))
    }

    /// What precedes a path in the name of an object.
    pub fn name(&self) -> String {
        match self {
            Self::Given(_) => String::new(),
            Self::Url { url, .. } if self.is_web() => url.origin().ascii_serialization() + url.path(),
            Self::Url { url, .. } => url.to_string(),
        }
    }

    /// Errors of the client quote the whole URL, with any password or signature in it.
    pub fn without_secrets(&self, message: String) -> String {
        match self {
            Self::Url { url, .. } if self.is_web() => message.replace(&url[..url::Position::AfterQuery], &self.name()),
            _ => message,
        }
    }
}

fn is_web(scheme: &str) -> bool {
    matches!(scheme, "http" | "https")
}

/// Unlike `object_store::parse_url_opts`, this reads the environment and refuses a misspelt option.
fn connect(url: &Url, options: &[(String, String)]) -> Result<Arc<dyn ObjectStore>, Box<dyn std::error::Error>> {
    macro_rules! configured {
        ($builder:expr) => {{
            let mut builder = $builder.with_url(url.as_str());
            for (key, value) in options {
                builder = builder.with_config(key.to_ascii_lowercase().parse()?, value);
            }
            builder
        }};
    }
    Ok(match url.scheme() {
        "s3" | "s3a" => {
            let builder = configured!(AmazonS3Builder::from_env());
            // Whoever writes http:// in an endpoint has asked for it.
            let endpoint = builder.get_config_value(&AmazonS3ConfigKey::Endpoint);
            let plain = endpoint.is_some_and(|endpoint| endpoint.starts_with("http://"));
            Arc::new(if plain { builder.with_allow_http(true) } else { builder }.build()?)
        }
        "gs" => Arc::new(configured!(GoogleCloudStorageBuilder::from_env()).build()?),
        "az" | "abfs" | "abfss" => Arc::new(configured!(MicrosoftAzureBuilder::from_env()).build()?),
        scheme if is_web(scheme) => {
            let client = ClientOptions::new().with_allow_http(scheme == "http");
            Arc::new(configured!(HttpBuilder::new().with_client_options(client)).build()?)
        }
        scheme => return Err(format!("unknown scheme {scheme:?}: use s3, gs, az, http or https").into()),
    })
}
