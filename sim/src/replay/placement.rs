//! Which core holds which QP.
//!
//! Starting the RTL of a core takes a thousand clocks, so hosts share a core unless they would then share its limit
//! on CNPs. There is a further one wherever QPs would share a row.

use super::Settings;
use super::qp::Qp;
use anyhow::{Result, ensure};
use foldhash::{HashMap, HashSet};

const MAX_RTL_CORES: usize = 1_024;

pub struct Placement {
    /// By QP.
    cores: Vec<Option<usize>>,
    /// By core: the QPN and the index of each of its QPs, in order. There is at least one core, for its parser.
    pub members: Vec<Vec<(u32, usize)>>,
}

impl Placement {
    /// Places the QPs that are `wanted`, each in the first core where its row is free.
    pub fn new(settings: &Settings, qps: &[Qp], wanted: impl Fn(usize) -> bool) -> Result<Self> {
        let mut placement = Self { cores: vec![None; qps.len()], members: Vec::new() };
        let (mut cores, mut rows, mut routes) = (HashMap::default(), HashMap::default(), HashSet::default());
        for (index, qp) in qps.iter().enumerate().filter(|&(index, _)| wanted(index)) {
            let name = qp.name();
            let host = settings.parameters.cnp_interval_ns.any().then_some(name.address);
            let next: &mut usize =
                rows.entry((host, name.number as usize % settings.build.qps())).or_default();
            // The driver tells whose a CNP is by its addresses and QPN, so these must differ too.
            while !routes.insert((*next, name.address, qp.peer_name())) {
                *next += 1;
            }
            let core = *cores.entry((host, *next)).or_insert(placement.members.len());
            *next += 1;
            if core == placement.members.len() {
                ensure!(
                    settings.level.is_none() || core < MAX_RTL_CORES,
                    "QP {name} passes the limit of {MAX_RTL_CORES} cores of RTL; --nic model gives the same results for more"
                );
                placement.members.push(Vec::new());
            }
            placement.members[core].push((name.number, index));
            placement.cores[index] = Some(core);
        }
        placement.members.resize(placement.members.len().max(1), Vec::new());
        placement.members.iter_mut().for_each(|members| members.sort_unstable());
        Ok(placement)
    }

    pub fn core_of(&self, qp: usize) -> Option<usize> {
        self.cores[qp]
    }

    /// The place of a QPN among a core's members.
    pub fn rank(&self, core: usize, number: u32) -> usize {
        self.members[core].partition_point(|member| member.0 < number)
    }
}
