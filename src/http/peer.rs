//! Finds the user at the other end of a connection to the page.

use std::net::SocketAddr;

use axum::{extract::connect_info::Connected, serve::IncomingStream};
use rustix::process::geteuid;

use super::listener::{ADDRESS, Loopback};

/// Linux's table of TCP sockets. On loopback it has a row for each end of a connection.
const SOCKETS: &str = "/proc/net/tcp";
/// A row in another state may be of a closed socket, which the table gives to root.
const ESTABLISHED: &str = "01";

/// The client's address.
#[derive(Clone, Copy)]
pub struct Peer(SocketAddr);

impl Connected<IncomingStream<'_, Loopback>> for Peer {
    fn connect_info(stream: IncomingStream<'_, Loopback>) -> Self {
        Self(*stream.remote_addr())
    }
}

impl Peer {
    /// Whether the daemon's own user made this connection to `port`. Only Linux can say yes.
    pub async fn is_our_user(self, port: u16) -> bool {
        let table = tokio::fs::read_to_string(SOCKETS).await.unwrap_or_default();
        owner(&table, self.0, (ADDRESS, port).into()) == Some(geteuid().as_raw())
    }
}

/// The user id of the socket that leads from `client` to `server`.
fn owner(table: &str, client: SocketAddr, server: SocketAddr) -> Option<u32> {
    let spell = |address| match address {
        SocketAddr::V4(it) => Some(format!("{:08X}:{:04X}", u32::from_ne_bytes(it.ip().octets()), it.port())),
        SocketAddr::V6(_) => None,
    };
    let (client, server) = (spell(client)?, spell(server)?);
    table.lines().find_map(|row| match row.split_whitespace().collect::<Vec<_>>()[..] {
        [_, from, to, ESTABLISHED, _, _, _, user, ..] if from == client && to == server => user.parse().ok(),
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_owner_is_that_of_the_clients_open_socket() {
        let table = "sl local_address rem_address st tx_queue rx_queue tr tm->when retrnsmt uid timeout inode
            0: 0100007F:0050 0100007F:1000 01 00000000:00000000 00:00000000 00000000  1000 0 11
            1: 0100007F:1000 0100007F:0051 01 00000000:00000000 00:00000000 00000000  1000 0 12
            2: 0200007F:1000 0100007F:0050 01 00000000:00000000 00:00000000 00000000  1000 0 13
            3: 0100007F:1000 0100007F:0050 01 00000000:00000000 00:00000000 00000000  1001 0 14
            4: 0100007F:1001 0100007F:0050 06 00000000:00000000 03:00000100 00000000     0 0 0";
        let of = |port| owner(table, (ADDRESS, port).into(), (ADDRESS, 0x50).into());
        assert_eq!([0x1000, 0x1001, 0x1002].map(of), [Some(1001), None, None]);
    }
}
