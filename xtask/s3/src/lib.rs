//! An S3 server for tests: `s3s-fs` on loopback, with a request log and faults on demand.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{fs, io};

use futures::{StreamExt, stream};
use hyper::body::{Bytes, Incoming};
use hyper::header::CONTENT_LENGTH;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, StatusCode};
use hyper_util::rt::TokioIo;
use s3s::access::{S3Access, S3AccessContext};
use s3s::auth::SimpleAuth;
use s3s::dto::{GetObjectInput, Range, StreamingBlob};
use s3s::service::{S3Service, S3ServiceBuilder};
use s3s::{Body, HttpError, HttpResponse, S3Request, S3Result, s3_error};
use tempfile::TempDir;
use tokio::runtime::Runtime;

const KEY: &str = "test-key";
const SECRET: &str = "test-secret";

/// A request that the server has received.
#[derive(Clone, Debug)]
pub struct Request {
    /// The HTTP method.
    pub method: Method,
    /// The path and query.
    pub target: String,
    /// The length of the response.
    pub bytes: u64,
    /// When it arrived.
    pub arrival: Instant,
}

/// A way to answer badly.
#[derive(Clone, Copy, Debug)]
pub enum Fault {
    /// Wait before answering.
    Delay(Duration),
    /// Answer with this status, and do nothing.
    Status(u16),
    /// Close the connection halfway through the body.
    Cut,
    /// Send half of the body as if that were all.
    Short,
}

#[derive(Default)]
struct State {
    log: Vec<Request>,
    faults: Option<Box<ChooseFault>>,
}

/// A server with the bucket `data`, and the bucket `public`, which anyone may read. It stops when dropped.
pub struct Server {
    _runtime: Runtime,
    root: TempDir,
    endpoint: String,
    state: Arc<Mutex<State>>,
}

impl Server {
    /// Starts a server on a free port.
    pub fn start() -> io::Result<Self> {
        let root = tempfile::tempdir()?;
        ["data", "public"].iter().try_for_each(|bucket| fs::create_dir(root.path().join(bucket)))?;
        let files = s3s_fs::FileSystem::new(root.path()).map_err(|error| io::Error::other(format!("{error:?}")))?;
        let mut builder = S3ServiceBuilder::new(files);
        builder.set_auth(SimpleAuth::from_single(KEY, SECRET));
        builder.set_access(Access(root.path().to_owned()));
        let service = builder.build();

        let runtime = Runtime::new()?;
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0"))?;
        let endpoint = format!("http://{}", listener.local_addr()?);
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        runtime.spawn(async move {
            while let Ok((socket, _)) = listener.accept().await {
                let (service, state) = (service.clone(), shared.clone());
                let handler = service_fn(move |request| answer(service.clone(), state.clone(), request));
                let _ = socket.set_nodelay(true);
                tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(socket), handler));
            }
        });
        Ok(Self { _runtime: runtime, root, endpoint, state })
    }

    /// The server's `http://` address.
    pub fn endpoint(&self) -> &str {
        &self.endpoint
    }

    /// Storage options with the endpoint and keys, which keep a client from looking for credentials anywhere else.
    pub fn options(&self) -> Vec<(String, String)> {
        let options = [("endpoint", self.endpoint()), ("access_key_id", KEY), ("secret_access_key", SECRET)];
        options.map(|(key, value)| (key.to_owned(), value.to_owned())).into()
    }

    /// The file that holds `bucket/key`.
    pub fn file(&self, object: &str) -> PathBuf {
        self.root.path().join(object)
    }

    /// The requests since the last call.
    pub fn requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.state.lock().unwrap().log)
    }

    /// Decides the fault of every later request.
    pub fn set_faults(&self, faults: impl FnMut(&Request) -> Option<Fault> + Send + 'static) {
        self.state.lock().unwrap().faults = Some(Box::new(faults));
    }
}

async fn answer(
    service: S3Service,
    state: Arc<Mutex<State>>,
    request: hyper::Request<Incoming>,
) -> Result<HttpResponse, HttpError> {
    let (method, target) = (request.method().clone(), request.uri().to_string());
    let mut entry = Request { method, target, bytes: 0, arrival: Instant::now() };
    let fault = state.lock().unwrap().faults.as_mut().and_then(|faults| faults(&entry));
    if let Some(Fault::Delay(delay)) = fault {
        tokio::time::sleep(delay).await;
    }
    let mut response = HttpResponse::default();
    match fault {
        Some(Fault::Status(status)) => *response.status_mut() = StatusCode::from_u16(status).unwrap(),
        _ => response = service.call(request.map(Body::from)).await?,
    }
    let length = response.headers().get(CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse().ok());
    entry.bytes = length.unwrap_or(0);
    state.lock().unwrap().log.push(entry);

    if let Some(Fault::Cut | Fault::Short) = fault {
        let body = response.body_mut().store_all_limited(usize::MAX).await.map_err(HttpError::new)?;
        let half = body.slice(..body.len() / 2);
        *response.body_mut() = if matches!(fault, Some(Fault::Short)) {
            response.headers_mut().insert(CONTENT_LENGTH, half.len().into());
            half.into()
        } else {
            let cut = async {
                // Lets the first half leave.
                tokio::time::sleep(Duration::from_millis(20)).await;
                Err::<Bytes, _>(io::Error::other("cut"))
            };
            StreamingBlob::wrap(stream::iter([Ok(half)]).chain(stream::once(cut))).into()
        };
    }
    Ok(response)
}

struct Access(PathBuf);

#[async_trait::async_trait]
impl S3Access for Access {
    async fn check(&self, context: &mut S3AccessContext<'_>) -> S3Result<()> {
        let allowed = context.credentials().is_some() || context.uri().path().starts_with("/public/");
        allowed.then_some(()).ok_or_else(|| s3_error!(AccessDenied))
    }

    /// S3 answers a suffix longer than the object with the whole object; `s3s-fs` fails.
    async fn get_object(&self, request: &mut S3Request<GetObjectInput>) -> S3Result<()> {
        let input = &mut request.input;
        let file = fs::metadata(self.0.join(&input.bucket).join(&input.key));
        if let (Some(Range::Suffix { length }), Ok(file)) = (&mut input.range, file) {
            *length = file.len().min(*length);
        }
        Ok(())
    }
}

type ChooseFault = dyn FnMut(&Request) -> Option<Fault> + Send;
