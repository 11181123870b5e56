//! A loopback server with NVIDIA's archive layout, which can be told to misbehave.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use cuda_wizard::for_tests::sha256;
use serde_json::json;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Answer {
    Well,
    Truncated,
    /// Sends half, then nothing until the client leaves.
    Stalled,
    /// Never answers.
    Silent,
    IgnoringRange,
    Redirect,
    /// Redirects to the same server under the name `localhost`.
    RedirectToLocalhost,
    WrongBytes,
    Status(u16),
}

pub struct Server {
    pub url: String,
    /// Where each request for the archive asked it to start.
    pub starts: Arc<Mutex<Vec<usize>>>,
    /// The head of every request.
    pub requests: Arc<Mutex<Vec<String>>>,
}

/// Entries are a path with either contents or a target: after `->` a link's, after `=>` a hard link's.
pub fn archive(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut tar = tar::Builder::new(liblzma::write::XzEncoder::new(Vec::new(), 0));
    for (path, contents) in entries {
        let (mut header, link) = (
            tar::Header::new_gnu(),
            contents
                .strip_prefix(b"->")
                .or(contents.strip_prefix(b"=>")),
        );
        // Written raw, since the builder refuses the paths that these tests are about.
        header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
        header.set_mode(0o755);
        header.set_size(if link.is_some() {
            0
        } else {
            contents.len() as u64
        });
        if let Some(link) = link {
            header.set_entry_type(if contents[0] == b'=' {
                tar::EntryType::Link
            } else {
                tar::EntryType::Symlink
            });
            header.set_link_name_literal(link).unwrap();
        }
        header.set_cksum();
        tar.append(&header, if link.is_some() { &[][..] } else { contents })
            .unwrap();
    }
    tar.into_inner().unwrap().finish().unwrap()
}

pub fn manifest(archive: &[u8]) -> String {
    let leaf = json!({"relative_path": "a.tar.xz", "sha256": sha256(archive), "size": archive.len().to_string()});
    json!({"cuda_cudart": {"version": "12.6.77", "linux-x86_64": leaf, "linux-sbsa": leaf}})
        .to_string()
}

impl Server {
    /// Requests for the archive get `answers` in turn, and the last one from then on.
    pub fn of(archive: Vec<u8>, answers: &[Answer]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            starts: Arc::default(),
            requests: Arc::default(),
        };
        let (shared, starts) = (Arc::new((archive, answers.to_vec())), server.starts.clone());
        let requests = server.requests.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (shared, starts) = (shared.clone(), starts.clone());
                let requests = requests.clone();
                std::thread::spawn(move || {
                    answer(stream, &shared.0, &shared.1, &starts, &requests)
                });
            }
        });
        server
    }
}

fn answer(
    mut stream: TcpStream,
    archive: &[u8],
    answers: &[Answer],
    starts: &Mutex<Vec<usize>>,
    requests: &Mutex<Vec<String>>,
) -> std::io::Result<()> {
    let port = stream.local_addr()?.port();
    let mut reader = BufReader::new(stream.try_clone()?);
    let head: Vec<String> = reader
        .by_ref()
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    requests.lock().unwrap().push(head.join("\n"));
    let mut send = |status: &str, headers: String, length: usize, body: &[u8]| {
        write!(
            stream,
            "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {length}\r\n{headers}\r\n"
        )?;
        stream.write_all(body)
    };
    if head
        .first()
        .is_some_and(|line| line.starts_with("GET /to-http/"))
    {
        return send(
            "302 Found",
            "Location: http://mirror.invalid/redistrib.json\r\n".into(),
            0,
            &[],
        );
    }
    if head
        .first()
        .is_some_and(|line| line.starts_with("GET /to-self/") && line.contains(".json"))
    {
        return send("302 Found", "Location: /redistrib.json\r\n".into(), 0, &[]);
    }
    if head.first().is_some_and(|line| line.contains(".json")) {
        let manifest = manifest(archive);
        return send("200 OK", String::new(), manifest.len(), manifest.as_bytes());
    }
    let Some((start, end)) = head
        .iter()
        .find_map(|line| line.strip_prefix("range: bytes=")?.split_once('-'))
    else {
        // A script's curl asks for the whole.
        let is_curl = head.iter().any(|line| line.starts_with("User-Agent: curl"));
        return match answers[0] {
            Answer::Well if is_curl => send("200 OK", String::new(), archive.len(), archive),
            Answer::Status(code) if is_curl => send(&format!("{code} No"), String::new(), 0, &[]),
            _ => Ok(()),
        };
    };
    let (start, end): (usize, usize) = (start.parse().unwrap(), end.parse().unwrap());
    let turn = starts
        .lock()
        .map(|mut starts| (starts.len(), starts.push(start)))
        .unwrap()
        .0;
    let (part, range) = (
        &archive[start..=end],
        format!("Content-Range: bytes {start}-{end}/{}\r\n", archive.len()),
    );
    match answers[turn.min(answers.len() - 1)] {
        Answer::Well => send("206 Partial", range, part.len(), part),
        Answer::Truncated => send("206 Partial", range, part.len(), &part[..part.len() / 2]),
        Answer::Stalled => send("206 Partial", range, part.len(), &part[..part.len() / 2])
            .and_then(|()| reader.fill_buf().map(drop)),
        Answer::Silent => reader.fill_buf().map(drop),
        Answer::IgnoringRange => send("200 OK", String::new(), archive.len(), archive),
        Answer::Redirect => send("302 Found", "Location: /elsewhere\r\n".into(), 0, &[]),
        Answer::RedirectToLocalhost => {
            let location = format!("Location: http://localhost:{port}/elsewhere\r\n");
            send("302 Found", location, 0, &[])
        }
        Answer::WrongBytes => send("206 Partial", range, part.len(), &vec![0; part.len()]),
        Answer::Status(code) => send(&format!("{code} No"), String::new(), 0, &[]),
    }
}
