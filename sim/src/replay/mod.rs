//! Feeds a capture through the full core's RTL, or through its model.
//!
//! The capture is read twice, first to find and pair its QPs and then to play it, so that memory
//! does not grow with its size.

mod answers;
mod arrival;
mod census;
mod clock;
mod cores;
mod duplicates;
mod files;
mod given;
mod page;
mod pairing;
mod placement;
mod player;
mod qp;
mod requests;
mod summary;
mod survey;
mod timeline;

pub use duplicates::Duplicates;
pub use files::NAMES as RESULT_FILES;
pub use given::Given;
pub use summary::Summary;

use crate::capture::Capture;
use crate::console;
use crate::driver::Level;
use crate::wave::Waves;
use anyhow::{Context, Result};
use cores::Cores;
use files::Files;
use placement::Placement;
use player::Player;
use qp::Qp;
use rnic_cc::Build;
use rnic_cc::registers::{Parameters, Setup};
use std::path::Path;
use survey::Survey;

/// Frames between two looks at the progress bar, which reads the time.
const FRAMES_PER_TICK: u64 = 64;

pub struct Settings {
    /// `None` for the model.
    pub level: Option<Level>,
    pub build: Build,
    pub parameters: Parameters,
    pub setup: Setup,
    pub given: Vec<Given>,
    pub ignores_icrc: bool,
    pub duplicates: Duplicates,
    /// How long the cores run on after the last frame.
    pub tail_ns: u64,
}

/// Replays the capture at `path`, and writes the [`RESULT_FILES`] into `dir`. Also gives the warnings.
pub fn replay(
    path: &Path,
    settings: &Settings,
    dir: &Path,
    waves: Option<&Waves>,
) -> Result<(Summary, Vec<String>)> {
    Given::check_consistent(&settings.given)?;
    let survey = Survey::of(path, settings.ignores_icrc)?;
    let line_rate_kbps = settings.parameters.line_rate_kbps.get() as u32;
    let peers = pairing::pair(&survey, &settings.given);
    let mut qps: Vec<_> =
        survey.qps.iter().zip(peers).map(|(seen, peer)| Qp::new(seen, peer, line_rate_kbps)).collect();
    for (qp, is_doubled) in qps.iter_mut().zip(settings.duplicates.choose(&survey)) {
        qp.is_doubled = is_doubled;
    }

    // Without a mark or a CNP a QP stays at line rate and sends no CNP, so it needs no row.
    let placement = Placement::new(settings, &qps, |index| survey.qps[index].congested)
        .with_context(|| path.display().to_string())?;
    let cores = Cores::new(settings, placement, waves)?;
    let files = Files::create(dir, &qps)?;
    let mut player = Player::new(&survey, Summary::new(&survey, qps, line_rate_kbps), cores, files);

    let mut capture = Capture::open(path)?;
    // A capture that is still being written has more frames by now than were surveyed.
    let progress = console::progress("replaying", survey.frames);
    for number in 1..=survey.frames {
        (capture.next_frame()?.context("the file changed while it was read"))
            .and_then(|frame| player.play(frame))
            .with_context(|| format!("{}: frame {number}", path.display()))?;
        if number.is_multiple_of(FRAMES_PER_TICK) {
            progress.set_position(number);
        }
    }
    drop(progress);
    let summary = player.finish(settings.tail_ns)?;
    let warnings = summary.warnings(&survey, &settings.given);
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    std::fs::write(dir.join(files::REPORT), summary.page(&name, &warnings))?;
    Ok((summary, warnings))
}
