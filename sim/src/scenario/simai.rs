//! SimAI's workloads: a model's layers, each with its times to compute and its collectives.
//!
//! The columns are those of its `Workload.cc`, and the groups of ranks those of its `MockNcclGroup.cc`.

use super::Settings;
use super::jobs::by_server;
use super::keys::{MOST_DURATION_NS, MOST_FLOWS, TERABYTE};
use super::text::{Line, TextFile};
use super::topology::MOST_HOSTS;
use super::traffic::Traffic;
use anyhow::{Context, Result, ensure};
use rnic_cc_fabric::collective::{Collective, Job};
use std::collections::HashMap;

/// Those that bear on a workload.
pub const KEYS: &[&str] =
    &["collective.ranks", "collective.channels", "collective.qps", "collective.chunk", "collective.depth"];
const TENSOR_GROUP: &str = "model_parallel_NPU_group:";
const COLUMNS: &str = "name dependency, then time collective bytes three times, and update_time";
const MAX_LAYERS: u64 = 1_000_000;

pub fn recognises(file: &TextFile) -> bool {
    file.lines().next().is_some_and(|line| line.fields.contains(&TENSOR_GROUP))
}

/// The value after a name in the first line.
fn count(heading: &Line, name: &str) -> Result<Option<u64>> {
    let pair = heading.fields.windows(2).find(|pair| pair[0] == name);
    pair.map(|pair| heading.whole(name.trim_end_matches(':'), pair[1], 1..=MOST_HOSTS as u64)).transpose()
}

/// The GPUs that take part, if the traffic is a workload.
pub fn gpus(settings: &Settings) -> Option<u64> {
    let file = settings
        .file("traffic.file")
        .filter(|file| settings.text("traffic.pattern") == "file" && recognises(file))?;
    let heading = file.lines().next()?;
    let listed = ["all_gpus:", TENSOR_GROUP].into_iter().find_map(|name| count(&heading, name).ok()?);
    settings.given("collective.ranks").or(listed)
}

/// Ranks that communicate: so many, this far apart.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Group {
    size: usize,
    stride: usize,
}

/// The groups of tensor, expert and data parallelism, and of the replicas of one expert.
struct Parallelism {
    tensor: Group,
    expert: Group,
    data: Group,
    replicas: Group,
}

impl Parallelism {
    fn new(heading: &Line, gpus: usize) -> Result<Self> {
        let [tensor, expert, pipeline] = [TENSOR_GROUP, "ep:", "pp:"].map(|name| count(heading, name));
        let [tensor, expert, pipeline] = [tensor?, expert?, pipeline?].map(|size| size.unwrap_or(1) as usize);
        if !gpus.is_multiple_of(tensor * expert * pipeline) {
            return Err(heading.error(format_args!(
                "{gpus} GPUs do not divide into groups of {tensor}, ep {expert} and pp {pipeline}"
            )));
        }
        let (data, spread) = (gpus / tensor / pipeline, |size| Group { size, stride: gpus / size });
        Ok(Self {
            tensor: Group { size: tensor, stride: 1 },
            expert: Group { size: expert, stride: tensor },
            data: spread(data),
            replicas: spread(data / expert),
        })
    }
}

/// Some computing, and then a collective in each of its groups.
struct Step<'a> {
    line: Line<'a>,
    compute_ns: u64,
    /// `None` if nothing is sent.
    collective: Option<(Collective, Group, u64)>,
    /// The next step waits for it. Weight gradients are exchanged in the background.
    blocks: bool,
}

/// A layer's forward pass, its input gradient and its weight gradient.
fn steps<'a>(line: &Line<'a>, groups: &Parallelism) -> Result<[Step<'a>; 3]> {
    let fields = line.columns::<12>(COLUMNS)?;
    let step = |first: usize, blocks: bool| {
        let name = fields[first + 1].to_uppercase();
        let (kind, suffix) = name.split_once('_').unwrap_or((&name, ""));
        let unknown = || {
            line.error(format_args!("a collective is ALLREDUCE, ALLGATHER, REDUCESCATTER or ALLTOALL, with _EP, _DP_EP or neither, or NONE; not {name:?}"))
        };
        let group = match suffix {
            "" if blocks => groups.tensor,
            "" => groups.data,
            "EP" => groups.expert,
            "DP_EP" => groups.replicas,
            _ => return Err(unknown()),
        };
        let collective = match kind {
            "NONE" => None,
            "ALLREDUCE" => Some(Collective::RingAllReduce),
            "ALLGATHER" => Some(Collective::AllGather),
            "REDUCESCATTER" => Some(Collective::ReduceScatter),
            "ALLTOALL" => Some(Collective::AllToAll),
            _ => return Err(unknown()),
        };
        let bytes = line.whole("the size in bytes", fields[first + 2], 0..=TERABYTE)?;
        Ok(Step {
            line: line.clone(),
            compute_ns: line.whole(
                "the time to compute, in nanoseconds,",
                fields[first],
                0..=MOST_DURATION_NS,
            )?,
            collective: collective
                .filter(|_| bytes > 0 && group.size > 1)
                .map(|collective| (collective, group, bytes)),
            blocks,
        })
    };
    Ok([step(2, true)?, step(5, true)?, step(8, false)?])
}

/// One pass forward through the layers, and one back.
pub fn read(file: &TextFile, settings: &Settings, traffic: &mut Traffic) -> Result<()> {
    let mut lines = file.lines();
    let heading = lines.next().ok_or_else(|| file.empty(TENSOR_GROUP))?;
    let hosts: Vec<_> = traffic.plan.network().hosts().collect();
    ["all_gpus:", TENSOR_GROUP].into_iter().try_for_each(|name| count(&heading, name).map(drop))?;
    let gpus = gpus(settings).ok_or_else(|| heading.error("there is no number of GPUs"))? as usize;
    let (place, all) = (heading.place(), hosts.len());
    ensure!(
        gpus <= all,
        "{place}: the workload has {gpus} GPUs, but the topology has {all} hosts; collective.ranks sets another number"
    );
    if gpus < all && settings.given("collective.ranks").is_none() {
        traffic.warnings.push(format!("{place}: the workload is for {gpus} GPUs, so the other hosts are idle; --set collective.ranks={all} runs it on all"));
    }
    let is_above =
        |name: &str, least: &str| heading.fields.windows(2).any(|pair| pair[0] == name && pair[1] != least);
    if is_above("pp:", "1") || is_above("checkpoints:", "0") {
        traffic.warnings.push(format!("{place}: the sends between pipeline stages and the recomputing of checkpoints have no counterpart"));
    }
    let groups = Parallelism::new(&heading, gpus)?;
    let counter = lines.next().ok_or_else(|| heading.error("the count of layers is missing"))?;
    let layers = counter.whole("the count of layers", counter.columns::<1>("count")?[0], 1..=MAX_LAYERS)?;
    let (mut forward, mut backward) = (Vec::new(), Vec::new());
    traffic.warnings.extend(counter.counted(layers as usize, "layers", lines, |line| {
        let [pass, inputs, weights] = steps(line, &groups)?;
        forward.push(pass);
        backward.extend([weights, inputs]);
        Ok(())
    })?);
    add(forward.into_iter().chain(backward.into_iter().rev()), &hosts[..gpus], settings, traffic)?;
    ensure!(!traffic.plan.flows().is_empty(), "{place}: no layer has a collective among two GPUs or more");
    Ok(())
}

/// Collectives of one kind, group and size are reported as the iterations of one job.
fn add<'a>(
    steps: impl Iterator<Item = Step<'a>>,
    hosts: &[usize],
    settings: &Settings,
    traffic: &mut Traffic,
) -> Result<()> {
    let (mut earlier, mut start_ns, mut jobs) = (None, 0, HashMap::new());
    for Step { line, compute_ns, collective, blocks } in steps {
        start_ns = (start_ns + compute_ns).min(MOST_DURATION_NS);
        let Some((collective, group @ Group { size, stride }, bytes)) = collective else { continue };
        let number = *jobs.entry((collective as u8, group, bytes)).or_insert(traffic.jobs.len());
        traffic.jobs.resize(traffic.jobs.len().max(number + 1), Vec::new());
        let step_first = traffic.plan.flows().len();
        for first_rank in (0..hosts.len()).filter(|rank| (rank / stride).is_multiple_of(size)) {
            let members: Vec<_> = hosts[first_rank..].iter().step_by(stride).take(size).copied().collect();
            let servers = by_server(traffic.plan.network(), &members);
            let widest = servers.iter().map(Vec::len).max().unwrap_or(1);
            let job = Job {
                collective,
                channels: settings.given("collective.channels").map_or(widest, |channels| channels as usize),
                servers,
                bytes,
                qps: settings.get("collective.qps") as usize,
                chunk_bytes: settings.get("collective.chunk"),
                depth: settings.get("collective.depth") as usize,
                iterations: 1,
                compute_ns: 0,
                start_ns,
            };
            let first = traffic.plan.flows().len();
            ensure!(
                job.max_flows() + first as u128 <= MOST_FLOWS as u128,
                "{}: this layer brings the flows to more than {MOST_FLOWS}",
                line.place()
            );
            let mut schedule = job.schedule().with_context(|| line.place())?;
            for (flow, qp) in &mut schedule.flows {
                traffic.draw_port(flow, *qp);
                traffic.add(*flow).with_context(|| line.place())?;
            }
            let linked = job.link_after(&schedule, first, &mut traffic.triggers, earlier.clone());
            traffic.jobs[number].extend(linked.with_context(|| line.place())?);
        }
        if blocks {
            let flows = step_first..traffic.plan.flows().len();
            let messages = traffic.plan.flows()[flows.clone()]
                .iter()
                .try_fold(0u32, |sum, flow| sum.checked_add(flow.messages));
            (earlier, start_ns) =
                (Some((flows, messages.ok_or_else(|| line.error("the layer has too many chunks"))?)), 0);
        }
    }
    Ok(())
}
