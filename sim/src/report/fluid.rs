//! Completion times if flows were fluids: no queues, and rates that change the moment that a flow starts or ends.
//!
//! A flow on one path shares every link of it. One that is spread shares only its two hosts' links.

use super::ideal;
use crate::scenario::Scenario;
use rnic_cc_fabric::Plan;
use rnic_cc_fabric::stats::FlowResult;

#[derive(Clone, Copy)]
pub enum Sharing {
    MaxMin,
    /// Each flow takes all that those with less left to send have left over.
    LeastLeftFirst,
}

#[derive(Clone, Default)]
struct Fluid {
    start_ps: f64,
    links: Vec<usize>,
    /// In kb/s × ps.
    left: f64,
}

pub fn mean_completion_ps(scenario: &Scenario, flows: &[FlowResult], sharing: Sharing) -> f64 {
    let (plan, origin_ns) = (&scenario.plan, scenario.plan.origin_ns());
    let (mut fluids, mut sum_ps) = (Vec::new(), 0.0);
    for (index, flow) in flows.iter().enumerate() {
        sum_ps += flow.alone_ps;
        let Some(start_ns) = ideal::start_ns(plan, origin_ns, index, flow) else { continue };
        let path = plan.path(index)[0];
        let ports = if scenario.is_spread() { &[path[0], path[path.len() - 1]] } else { path };
        let slowest = ports.iter().map(|&port| plan.link(port)).min_by_key(|link| link.rate_kbps);
        let slowest = slowest.expect("a path has links");
        let busy_ps = plan.busy_ps(index, slowest);
        sum_ps -= busy_ps;
        fluids.push(Fluid {
            start_ps: (start_ns - origin_ns) as f64 * 1e3,
            links: ports.iter().map(|&port| port as usize).collect(),
            left: busy_ps * slowest.rate_kbps as f64,
        });
    }
    (sum_ps + total_stay_ps(fluids, &capacities_kbps(plan), sharing)) / flows.len() as f64
}

/// By flow, its max-min fair rate in kb/s while all flows are active on their planned paths.
pub fn fair_rates_kbps(plan: &Plan) -> Vec<f64> {
    let fluid = |flow| Fluid {
        links: plan.path(flow)[0].iter().map(|&port| port as usize).collect(),
        ..Fluid::default()
    };
    max_min(&Vec::from_iter((0..plan.flows().len()).map(fluid)), capacities_kbps(plan))
}

fn capacities_kbps(plan: &Plan) -> Vec<f64> {
    plan.network().wires.iter().map(|wire| wire.link.rate_kbps as f64).collect()
}

fn total_stay_ps(mut coming: Vec<Fluid>, capacities: &[f64], sharing: Sharing) -> f64 {
    coming.sort_by(|a, b| b.start_ps.total_cmp(&a.start_ps));
    let (mut active, mut now_ps, mut total_ps) = (Vec::<Fluid>::new(), 0.0, 0.0);
    while !(coming.is_empty() && active.is_empty()) {
        active.sort_by(|a, b| a.left.total_cmp(&b.left));
        let rates = match sharing {
            Sharing::MaxMin => max_min(&active, capacities.to_vec()),
            Sharing::LeastLeftFirst => in_order(&active, capacities.to_vec()),
        };
        let to_start_ps = coming.last().map_or(f64::INFINITY, |next| next.start_ps - now_ps);
        let step_ps =
            active.iter().zip(&rates).map(|(own, rate)| own.left / rate).fold(to_start_ps, f64::min);
        (now_ps, total_ps) = (now_ps + step_ps, total_ps + step_ps * active.len() as f64);
        let mut rates = rates.into_iter();
        active.retain_mut(|own| {
            let rate = rates.next().expect("each has a rate");
            let goes_on = own.left / rate > step_ps;
            own.left -= rate * step_ps;
            goes_on && own.left > 0.0
        });
        if step_ps == to_start_ps {
            active.extend(coming.pop());
        }
    }
    total_ps
}

fn in_order(active: &[Fluid], mut spare: Vec<f64>) -> Vec<f64> {
    let take = |own: &Fluid| {
        let rate = own.links.iter().map(|&link| spare[link]).fold(f64::INFINITY, f64::min);
        own.links.iter().for_each(|&link| spare[link] -= rate);
        rate
    };
    active.iter().map(take).collect()
}

/// The link with the least to give each of its flows settles their rates, and then the next.
fn max_min(active: &[Fluid], mut spare: Vec<f64>) -> Vec<f64> {
    let mut users = vec![Vec::new(); spare.len()];
    for (index, own) in active.iter().enumerate() {
        own.links.iter().for_each(|&link| users[link].push(index));
    }
    let (mut open, mut rates) = (Vec::from_iter(0..spare.len()), vec![0.0; active.len()]);
    loop {
        open.retain(|&link| !users[link].is_empty());
        let shares = open.iter().map(|&link| (spare[link] / users[link].len() as f64, link));
        let Some((share, bottleneck)) = shares.min_by(|a, b| a.0.total_cmp(&b.0)) else { return rates };
        for index in std::mem::take(&mut users[bottleneck]) {
            rates[index] = share;
            for &link in &active[index].links {
                spare[link] -= share;
                users[link].retain(|&other| other != index);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fluid(start_ps: f64, links: &[usize], left: f64) -> Fluid {
        Fluid { start_ps, links: links.into(), left }
    }

    #[test]
    fn what_a_flow_cannot_use_of_one_link_goes_to_the_others() {
        let active = [fluid(0.0, &[0, 1], 1.0), fluid(0.0, &[0], 1.0), fluid(0.0, &[1], 1.0)];
        assert_eq!(max_min(&active, vec![10.0, 4.0]), [2.0, 8.0, 2.0]);
        assert_eq!(in_order(&active, vec![10.0, 4.0]), [4.0, 6.0, 0.0]);
    }

    #[test]
    fn two_flows_that_overlap_stay_longer_if_they_share_than_if_one_goes_first() {
        let fluids = vec![fluid(0.0, &[0], 10.0), fluid(4.0, &[0], 10.0), fluid(50.0, &[0], 10.0)];
        // Sharing, the first two end at 16 and 20. In order, they end at 10 and 20.
        assert_eq!(total_stay_ps(fluids.clone(), &[1.0], Sharing::MaxMin), 16.0 + 16.0 + 10.0);
        assert_eq!(total_stay_ps(fluids, &[1.0], Sharing::LeastLeftFirst), 10.0 + 16.0 + 10.0);
    }
}
