//! Rows for `COPY … FROM STDIN (FORMAT csv)`.

use sqlx::PgConnection;

#[derive(Default)]
pub struct CopyData(String);

impl CopyData {
    /// Every value is quoted, so that only `None` is NULL.
    pub fn push_row(&mut self, values: &[Option<&str>]) {
        for (place, value) in values.iter().enumerate() {
            if place > 0 {
                self.0.push(',');
            }
            if let Some(value) = value {
                self.0.extend(["\"", &value.replace('"', "\"\""), "\""]);
            }
        }
        self.0.push('\n');
    }

    pub async fn send(self, connection: &mut PgConnection, table: &str) -> sqlx::Result<()> {
        if !self.0.is_empty() {
            let statement = format!("COPY {table} FROM STDIN (FORMAT csv)");
            let mut copy = connection.copy_in_raw(&statement).await?;
            copy.send(self.0.into_bytes()).await?;
            copy.finish().await?;
        }
        Ok(())
    }
}
