//! A Linux guest in QEMU: its console and its Ethernet link.

use anyhow::{Context, Result};
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::thread;
use std::time::Duration;

pub struct Guest {
    qemu: Child,
    link: UnixStream,
    /// The frames that it sends.
    pub frames: Receiver<Vec<u8>>,
    /// The exit status of each command, the first being its start-up.
    pub statuses: Receiver<i32>,
}

impl Guest {
    /// Host `number` has the address 192.0.2.`number`. Its console goes to a log in `out`.
    pub fn boot(out: &Path, number: usize) -> Result<Self> {
        let sockets = tempfile::tempdir()?;
        let socket = sockets.path().join("link");
        let listener = UnixListener::bind(&socket)?;
        // The guests poll while they wait, so the link goes before them.
        let mut qemu = Command::new("nice")
            .args(
                "qemu-system-x86_64 -accel tcg -m 384 -display none -nodefaults -no-reboot -serial stdio"
                    .split(' '),
            )
            .args([
                "-kernel",
                "vmlinuz",
                "-initrd",
                "initrd",
                "-append",
                &format!("console=ttyS0 no_timer_check quiet panic=-1 host={number}"),
            ])
            .args(["-netdev", &format!("stream,id=link,addr.type=unix,addr.path={}", socket.display())])
            .args(["-device", &format!("virtio-net-pci,netdev=link,romfile=,mac=02:00:00:00:00:0{number}")])
            .current_dir(out.join("guest"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .context("cannot start QEMU")?;

        let (console, mut log) =
            (qemu.stdout.take().context("no console")?, File::create(out.join(format!("host{number}.log")))?);
        let (finished, statuses) = channel();
        thread::spawn(move || -> Result<()> {
            for line in BufReader::new(console).lines() {
                let line = line?;
                writeln!(log, "{line}")?;
                if let Some(status) = line.strip_prefix("finished ") {
                    finished.send(status.trim().parse()?)?;
                }
            }
            Ok(())
        });

        let (link, (sent, frames)) = (listener.accept()?.0, channel());
        let mut reader = BufReader::new(link.try_clone()?);
        // Each frame on the socket follows its length.
        thread::spawn(move || -> Result<()> {
            loop {
                let mut length = [0; 4];
                reader.read_exact(&mut length)?;
                let mut frame = vec![0; u32::from_be_bytes(length) as usize];
                reader.read_exact(&mut frame)?;
                sent.send(frame)?;
            }
        });
        Ok(Self { qemu, link, frames, statuses })
    }

    pub fn run(&mut self, line: &str) -> Result<()> {
        Ok(writeln!(self.qemu.stdin.as_ref().context("no console")?, "{line}")?)
    }

    /// The number in one of its files. It must have no command running.
    pub fn number_in(&mut self, file: &str) -> Result<i32> {
        self.run(&format!("number=$(cat {file}) && echo finished $number"))?;
        let next = || {
            self.statuses.recv_timeout(Duration::from_secs(30)).with_context(|| format!("cannot read {file}"))
        };
        next().and_then(|number| next().map(|_| number))
    }

    pub fn deliver(&mut self, frame: &[u8]) -> Result<()> {
        Ok(self.link.write_all(&[&(frame.len() as u32).to_be_bytes(), frame].concat())?)
    }
}

impl Drop for Guest {
    fn drop(&mut self) {
        // It may have ended already.
        let _ = self.qemu.kill().and_then(|()| self.qemu.wait());
    }
}
