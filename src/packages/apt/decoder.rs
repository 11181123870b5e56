//! Decoding packages for dpkg, which does so on one core before 1.21.13, and with a slower liblzma after.
//! A copy of this program, named `dpkg-deb`, comes first on dpkg's PATH. It streams, so nothing decoded is stored.

use std::ffi::OsString;
use std::io::{self, BufReader, Read};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::path::Path;

use liblzma::bufread::XzDecoder;
use liblzma::stream::MtStreamBuilder;

use super::tool::AptTool;
use crate::base::error::Exit;
use crate::base::host::Host;
use crate::base::paths;
use crate::packages::Resolution;
use crate::words;

const PROGRAM: &str = "dpkg-deb";
/// In unpacked bytes. Below this, the copy costs more than it saves.
const WORTH_DECODING: u64 = 8 << 20;
/// This allows three threads on blocks of 24 MiB, which is about as fast as dpkg can hash and write.
const MEMORY_FOR_THREADS: u64 = 140 << 20;
const BUFFER: usize = 1 << 20;

/// The copy is there until this is dropped.
pub struct Decoder<'a> {
    host: &'a Host,
    pub options: Vec<String>,
}

impl<'a> Decoder<'a> {
    /// `None` where it would not help, or there is no room for it. dpkg then decodes by itself.
    pub fn for_packages(host: &'a Host, resolution: &Resolution) -> Option<Self> {
        let bytes: u64 = resolution
            .incoming
            .iter()
            .map(|package| package.installed_bytes)
            .sum();
        if bytes < WORTH_DECODING {
            return None;
        }
        let path = AptTool::settings(host, &["DPkg::Path"]).pop()?;
        let options = words!["-o", format!("DPkg::Path={}:{path}", paths::DECODER)];
        let decoder = Self { host, options };
        // Not a link: only root may be able to change what dpkg and the packages' scripts run.
        let copy = Path::new(paths::DECODER).join(PROGRAM);
        host.own_folder(paths::DECODER, 0o700).ok()?;
        host.copy("/proc/self/exe", &copy).ok()?;
        host.set_mode(&copy, 0o700).ok()?;
        Some(decoder)
    }
}

impl Drop for Decoder<'_> {
    fn drop(&mut self) {
        let _ = self.host.remove_dir_all(paths::DECODER);
    }
}

/// `None` if this program was started under any other name than `dpkg-deb`.
pub fn serve_if_called_by_dpkg() -> Option<Exit> {
    let host = Host::default();
    let arguments = host.arguments();
    let (name, arguments) = arguments.split_first()?;
    if Path::new(name).file_name()? != PROGRAM {
        return None;
    }
    let decoded = match arguments {
        [action, package] if action == "--fsys-tarfile" => decode(&host, package.as_ref()),
        _ => None,
    };
    // dpkg installs whatever part of a stream it gets, and only the exit code makes it take that back.
    Some(
        match decoded.unwrap_or_else(|| Err(become_the_real_program(&host, arguments))) {
            Ok(()) => Exit::Done,
            Err(error) => {
                eprintln!("{PROGRAM} (cuda-wizard): error: {error}");
                Exit::Failed
            }
        },
    )
}

/// `None`, with nothing written, for anything but an ordinary package whose files are packed with xz.
fn decode(host: &Host, package: &Path) -> Option<io::Result<()>> {
    let mut archive = ar::Archive::new(host.open(package).ok().filter(|_| host.is_file(package))?);
    for expected in ["debian-binary", "control.tar"] {
        let member = archive.next_entry()?.ok()?;
        member
            .header()
            .identifier()
            .starts_with(expected.as_bytes())
            .then_some(())?;
    }
    let data = archive.next_entry()?.ok()?;
    let name = package.display();
    (data.header().identifier() == b"data.tar.xz").then(|| {
        stream(data).map_err(|error| io::Error::other(format!("{name} cannot be decoded: {error}")))
    })
}

fn stream(packed: impl Read) -> io::Result<()> {
    let threads = std::thread::available_parallelism().map_or(1, |cores| cores.get() as u32);
    let xz = MtStreamBuilder::new()
        .threads(threads)
        .memlimit_threading(MEMORY_FOR_THREADS)
        .memlimit_stop(u64::MAX)
        .decoder()?;
    let mut packed = BufReader::with_capacity(BUFFER, packed);
    // Not through `Stdout`, which would look for line ends in it.
    let mut output = io::PipeWriter::from(io::stdout().as_fd().try_clone_to_owned()?);
    let _ = rustix::pipe::fcntl_setpipe_size(&output, BUFFER);
    let mut decoded = BufReader::with_capacity(BUFFER / 4, XzDecoder::new_stream(&mut packed, xz));
    io::copy(&mut decoded, &mut output)?;
    // Zeros are xz's padding. Anything else could be more of the package.
    for byte in packed.bytes() {
        if byte? != 0 {
            return Err(io::Error::other("there is more after the end of its data"));
        }
    }
    Ok(())
}

/// Returns only if that could not be started.
fn become_the_real_program(host: &Host, arguments: &[OsString]) -> io::Error {
    let own = host.current_exe().ok();
    let mut programs = host.on_path(PROGRAM).into_iter();
    match programs.find(|program| {
        host.canonicalize(program).ok() != own && !program.starts_with(paths::DECODER)
    }) {
        Some(real) => host
            .interactive_command(real)
            .arg0(PROGRAM)
            .args(arguments)
            .exec(),
        None => io::Error::other("the real dpkg-deb is not on PATH"),
    }
}
