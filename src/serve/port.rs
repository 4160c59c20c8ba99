//! A port that refuses connections while its server is down.

use std::future::poll_fn;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::task::{Poll, Waker};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::runtime::Handle;

/// Connections that may wait to be accepted.
const BACKLOG: u32 = 1024;
/// The pause after a failed accept, such as when no file descriptor is free.
const ACCEPT_PAUSE: Duration = Duration::from_millis(10);

/// Clones share the socket.
#[derive(Clone)]
pub(crate) struct Port(Arc<Shared>);

struct Shared {
    address: SocketAddr,
    runtime: Handle,
    /// The socket, and the waker of the task that waits for a connection.
    socket: Mutex<(Socket, Option<Waker>)>,
}

enum Socket {
    Listening(TcpListener),
    /// Bound, so that no other program gets the port meanwhile.
    Held(TcpSocket),
    Absent,
}

impl Port {
    /// Listens on the current runtime.
    pub(super) fn listen(address: SocketAddr) -> io::Result<Self> {
        let listener = bind(address)?.listen(BACKLOG)?;
        Ok(Self(Arc::new(Shared {
            address: listener.local_addr()?,
            runtime: Handle::current(),
            socket: Mutex::new((Socket::Listening(listener), None)),
        })))
    }

    pub(super) fn address(&self) -> SocketAddr {
        self.0.address
    }

    /// Accepts or refuses new connections from now on. If binding fails, the next call retries: a
    /// child process shares the old socket between its fork and exec.
    pub(super) fn set_open(&self, open: bool) {
        let (socket, waiter) = &mut *self.0.socket.lock();
        if matches!((&*socket, open), (Socket::Listening(_), true) | (Socket::Held(_), false)) {
            return;
        }
        let _context = self.0.runtime.enter();
        let bound = match std::mem::replace(socket, Socket::Absent) {
            Socket::Held(bound) => Ok(bound),
            old => {
                drop(old);
                bind(self.0.address)
            }
        };
        let next = match open {
            true => bound.and_then(|bound| bound.listen(BACKLOG)).map(Socket::Listening),
            false => bound.map(Socket::Held),
        };
        *socket = next.unwrap_or(Socket::Absent);
        waiter.take().into_iter().for_each(Waker::wake);
    }

    /// The next connection. Only one task may wait for it.
    pub(super) async fn connection(&self) -> (TcpStream, SocketAddr) {
        loop {
            let accepted = poll_fn(|context| {
                let (socket, waiter) = &mut *self.0.socket.lock();
                *waiter = Some(context.waker().clone());
                match socket {
                    Socket::Listening(listener) => listener.poll_accept(context),
                    _ => Poll::Pending,
                }
            });
            match accepted.await {
                Ok(connection) => return connection,
                Err(_) => tokio::time::sleep(ACCEPT_PAUSE).await,
            }
        }
    }
}

impl axum::serve::Listener for Port {
    type Io = TcpStream;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (TcpStream, SocketAddr) {
        self.connection().await
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        Ok(self.address())
    }
}

fn bind(address: SocketAddr) -> io::Result<TcpSocket> {
    let socket = TcpSocket::new_v4()?;
    // A fixed port must be bindable while old connections are in TIME_WAIT. With port 0 the option
    // stays off, so that the kernel picks an unused port.
    socket.set_reuseaddr(address.port() != 0)?;
    socket.bind(address)?;
    // Accepted connections inherit these.
    socket.set_reuseaddr(true)?;
    socket.set_nodelay(true)?;
    Ok(socket)
}
