//! The log as a streaming replica has it.

use freshet_shared::position::Position;
use sqlx::PgConnection;

use super::sequencer::position;
use crate::database::plain;

/// The last position that this server has replayed, or `None` if it is not a standby. A promoted
/// one keeps its old epoch until it first sequences, while taking writes that the epoch never had.
pub async fn replayed(connection: &mut PgConnection) -> sqlx::Result<Option<Position>> {
    let query = "SELECT epoch, (SELECT coalesce(max(position), 0) FROM freshet_log.log)
                 FROM freshet_log.head WHERE pg_is_in_recovery()";
    let head = plain(connection, query).await?.pop();
    Ok(head.map(|(epoch, seq)| position(epoch, seq)))
}
