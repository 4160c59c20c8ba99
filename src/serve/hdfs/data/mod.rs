//! DataTransfer: the protocol with which clients write, read and checksum blocks.

mod connection;
mod framing;
mod read;
mod write;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, BufReader};

use self::connection::{Connection, Disconnect};
use self::framing::write_message;
use super::session::Session;
use crate::hadoop::{Error, User};
use crate::protocol::hdfs::transfer::status;
use crate::serve::port::Port;
use crate::serve::{Backend, ipc};

const VERSION: u16 = 28;

const WRITE_BLOCK: u8 = 80;
const READ_BLOCK: u8 = 81;
const BLOCK_CHECKSUM: u8 = 85;
const TRANSFER_BLOCK: u8 = 86;

/// Serves every DataNode on one port. Dropping the future closes all connections.
pub(crate) async fn serve_data(listener: Port, backend: Backend) {
    ipc::accept(listener, |stream| serve_connection(stream, backend.clone())).await;
}

async fn serve_connection(stream: impl AsyncRead + AsyncWrite + Unpin, backend: Backend) {
    // A DataNode does not authenticate its clients.
    let session = Session::new(&backend, &User::new(backend.default_user().clone()));
    let mut connection = Connection { stream: BufReader::new(stream), session };
    let disconnect = loop {
        if let Err(disconnect) = handle_request(&mut connection).await {
            break disconnect;
        }
    };
    if let Disconnect::WithResponse(response) = disconnect {
        // The connection is closed even if this write fails.
        let _ = write_message(&mut connection.stream, &*response).await;
    }
}

/// Handles one request. After a success the client may send another.
async fn handle_request(
    connection: &mut Connection<'_, impl AsyncRead + AsyncWrite + Unpin>,
) -> Result<(), Disconnect> {
    let version = connection.stream.read_u16().await?;
    if version != VERSION {
        let message = format!("Version Mismatch (Expected: {VERSION}, Received: {version} )");
        return Err(Error::io(message).into());
    }
    match connection.stream.read_u8().await? {
        WRITE_BLOCK => connection.write_block().await.map_err(|mut disconnect| {
            if let Disconnect::WithResponse(response) = &mut disconnect {
                response.first_bad_link = Some(String::new());
            }
            disconnect
        }),
        READ_BLOCK => connection.read_block().await,
        BLOCK_CHECKSUM => connection.checksum_block().await,
        TRANSFER_BLOCK => connection.transfer_block().await,
        opcode => {
            let message = format!("Unknown op {opcode} in data stream");
            Err(Disconnect::with_error(status::ERROR_UNSUPPORTED, message))
        }
    }
}
