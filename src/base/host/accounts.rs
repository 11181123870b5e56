//! The machine's users and groups.

use super::Host;

pub struct Account {
    pub name: String,
    pub home: String,
}

impl Host {
    pub fn account(&self, uid: u32) -> Option<Account> {
        let entry = self.entry("passwd", uid)?;
        let fields: Vec<&str> = entry.split(':').collect();
        Some(Account {
            name: fields[0].into(),
            home: (*fields.get(5)?).into(),
        })
    }

    pub fn group_name(&self, gid: u32) -> Option<String> {
        Some(self.entry("group", gid)?.split(':').next()?.into())
    }

    /// `getent` also knows the accounts of a directory server.
    fn entry(&self, database: &str, id: u32) -> Option<String> {
        self.own_output("/usr/bin/getent", &[database, &id.to_string()])
    }
}
