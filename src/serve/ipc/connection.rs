//! Reads and writes the frames of one connection, and runs its calls concurrently.

use std::future::poll_fn;
use std::io;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use tokio::io::{AsyncBufRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::call::Handler;
use super::reply::Reply;
use super::session::{Session, Step};
use crate::serve::port::Port;

/// The default of `ipc.maximum.data.length`. A longer frame closes the connection.
const MAX_FRAME_BYTES: u32 = 128 << 20;
/// A connection is not read while it has this many pending calls.
const MAX_PENDING_CALLS: usize = 1024;
/// How long a client gets to read the last reply before its further bytes reset the connection.
const LINGER_TIMEOUT: Duration = Duration::from_secs(1);

/// Serves a connection until either side ends it.
pub(super) async fn serve(mut stream: TcpStream, handler: impl Handler) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let (input, mut output) = stream.split();
    let mut input = BufReader::new(input);
    let (replies, reply_queue) = mpsc::channel(MAX_PENDING_CALLS);
    let reading = async {
        // Queued replies are still written after a read error.
        let final_reply = read_calls(&mut input, &replies, Arc::new(handler)).await;
        let _ = replies.send(final_reply.unwrap_or_else(|_| Reply::close())).await;
        std::future::pending().await
    };
    tokio::select! {
        biased;
        () = reading => {}
        written = write_replies(&mut output, reply_queue) => written?,
    }
    output.shutdown().await?;
    let _ =
        tokio::time::timeout(LINGER_TIMEOUT, tokio::io::copy(&mut input, &mut tokio::io::sink()))
            .await;
    Ok(())
}

async fn write_replies(
    output: &mut (impl AsyncWrite + Unpin),
    mut reply_queue: mpsc::Receiver<Reply>,
) -> io::Result<()> {
    while let Some(reply) = reply_queue.recv().await {
        output.write_all(&reply.bytes).await?;
        if reply.closes_connection {
            break;
        }
    }
    Ok(())
}

/// Starts every call that arrives, and returns the reply that closes the connection.
async fn read_calls(
    input: &mut (impl AsyncBufRead + Unpin),
    replies: &mpsc::Sender<Reply>,
    handler: Arc<impl Handler>,
) -> io::Result<Reply> {
    let mut preamble = [0; 7];
    input.read_exact(&mut preamble).await?;
    let mut session = match Session::open(preamble) {
        Ok(session) => session,
        Err(error_reply) => return Ok(error_reply),
    };
    while let Ok(permit) = replies.clone().reserve_owned().await {
        let reply = match session.receive(read_frame(input).await?.into()) {
            Step::Continue => continue,
            Step::Send(reply) => reply,
            Step::Call(target, rpc) => {
                let handler = handler.clone();
                let mut call =
                    Box::pin(
                        async move { target.encode_response(&rpc, handler.handle(&rpc).await) },
                    );
                // Calls start in arrival order. Only a call that is pending gets its own task.
                match poll_fn(|context| Poll::Ready(call.as_mut().poll(context))).await {
                    Poll::Ready(reply) => reply,
                    Poll::Pending => {
                        tokio::spawn(async move { permit.send(call.await) });
                        continue;
                    }
                }
            }
        };
        if reply.closes_connection {
            return Ok(reply);
        }
        permit.send(reply);
    }
    Ok(Reply::close())
}

/// The buffer grows as bytes arrive, so that a length prefix alone allocates little.
async fn read_frame(input: &mut (impl AsyncBufRead + Unpin)) -> io::Result<Vec<u8>> {
    let length = input.read_u32().await?;
    if length > MAX_FRAME_BYTES {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let mut frame = Vec::with_capacity(length.min(4096) as usize);
    if input.take(length.into()).read_to_end(&mut frame).await? < length as usize {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(frame)
}

/// Runs `serve` on each connection. Dropping the future closes them all.
pub(in crate::serve) async fn accept<F>(listener: Port, mut serve: impl FnMut(TcpStream) -> F)
where
    F: Future<Output: Send> + Send + 'static,
{
    let mut connections = JoinSet::new();
    loop {
        let (stream, _) = listener.connection().await;
        connections.spawn(serve(stream));
        while connections.try_join_next().is_some() {}
    }
}
