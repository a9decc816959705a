//! Feeds a capture through the full core's RTL.
//!
//! The capture is read twice, first to find and pair its QPs and then to play it, so that memory
//! does not grow with its size.

mod arrival;
mod clock;
mod cores;
mod files;
mod given;
mod pairing;
mod player;
mod qp;
mod requests;
mod summary;
mod survey;

pub use files::NAMES as RESULT_FILES;
pub use given::Given;
pub use summary::Summary;

use crate::capture::Capture;
use crate::console;
use crate::driver::Level;
use crate::wave::Waves;
use anyhow::{Context, Result};
use cores::{Cores, Placement};
use files::Files;
use player::Player;
use qp::Qp;
use rnic_cc::Build;
use rnic_cc::registers::{Parameters, Setup};
use std::path::Path;
use survey::Survey;

pub struct Settings {
    pub level: Level,
    pub build: Build,
    pub parameters: Parameters,
    pub setup: Setup,
    pub given: Vec<Given>,
    /// How long the cores run on after the last frame.
    pub tail_ns: u64,
}

/// Replays the capture at `path`, and writes the [`RESULT_FILES`] into `dir`.
pub fn replay(path: &Path, settings: &Settings, dir: &Path, waves: Option<&Waves>) -> Result<Summary> {
    Given::check_consistent(&settings.given)?;
    let survey = Survey::of(path)?;
    let line_rate_kbps = settings.parameters.line_rate_kbps.get() as u32;
    let peers = pairing::pair(&survey, &settings.given);
    let qps: Vec<_> =
        survey.qps.iter().zip(peers).map(|(seen, peer)| Qp::new(seen, peer, line_rate_kbps)).collect();

    // Without a mark or a CNP a QP stays at line rate and sends no CNP, so it needs no row.
    let congested = qps.iter().enumerate().filter(|&(index, _)| survey.qps[index].congested);
    let placement = Placement::new(settings.build, congested).with_context(|| path.display().to_string())?;
    let cores = Cores::new(settings, placement, waves)?;
    let mut player = Player::new(&survey, qps, cores, Files::create(dir)?, line_rate_kbps);

    let mut capture = Capture::open(path)?;
    // A capture that is still being written has more frames by now than were surveyed.
    let progress = console::progress("replaying", survey.frames);
    for number in 1..=survey.frames {
        (capture.next_frame()?.context("the file changed while it was read"))
            .and_then(|frame| player.play(frame))
            .with_context(|| format!("{}: frame {number}", path.display()))?;
        progress.inc(1);
    }
    drop(progress);
    player.finish(settings.tail_ns)
}
