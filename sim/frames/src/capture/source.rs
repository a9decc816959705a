//! The bytes of a capture file, unpacked if it is gzipped.

use flate2::read::MultiGzDecoder;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek};

const GZIP_MAGIC: [u8; 2] = [0x1F, 0x8B];

pub struct Source(Box<dyn Read>);

impl Source {
    pub fn open(mut file: File) -> io::Result<Self> {
        let mut magic = Vec::new();
        (&file).take(2).read_to_end(&mut magic)?;
        file.rewind()?;
        Ok(Self(if magic == GZIP_MAGIC { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) }))
    }
}

/// A gzip stream that is cut off ends there, as a plain file does.
impl Read for Source {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0
            .read(buffer)
            .or_else(|error| if error.kind() == ErrorKind::UnexpectedEof { Ok(0) } else { Err(error) })
    }
}
