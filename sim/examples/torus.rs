//! Adds a topology and a routing rule to the simulator: a torus, with dimension-order routing.
//!
//! `cargo run --example torus` sets it beside the built-in ECMP, with each host sending to the next on a diagonal.

use anyhow::Result;
use rnic_cc_fabric::roce::{self, Roce};
use rnic_cc_fabric::routing::{Address, Ecmp, Routing};
use rnic_cc_fabric::topology::{Link, Network};
use rnic_cc_fabric::{Flow, Framing, Outcome, Parts, Plan, Simulation};

const SIDE: usize = 5;
/// Host n is on switch `HOSTS + n`, in column `n % SIDE` and row `n / SIDE`.
const HOSTS: usize = SIDE * SIDE;
const LINK: Link = Link { rate_kbps: 40_000_000, delay_ns: 500, loss: 0.0 };

fn moved(place: usize, columns: usize, rows: usize) -> usize {
    (place + columns) % SIDE + (place / SIDE + rows) % SIDE * SIDE
}

fn torus() -> Network {
    let mut network = Network::new((0..2 * HOSTS).map(|node| node >= HOSTS).collect());
    for place in 0..HOSTS {
        for other in [place, HOSTS + moved(place, 1, 0), HOSTS + moved(place, 0, 1)] {
            network.connect(HOSTS + place, other, LINK);
        }
    }
    network
}

/// Along the row and then along the column, each the shorter way round.
struct DimensionOrder;

impl Routing for DimensionOrder {
    fn next_port(&mut self, network: &Network, node: usize, address: Address) -> Option<u32> {
        let (place, dst) = (node % HOSTS, usize::from(address.dst));
        let step = |from: usize, to: usize| if (to + SIDE - from) % SIDE <= SIDE / 2 { 1 } else { SIDE - 1 };
        let next = match () {
            () if node < HOSTS => HOSTS + place,
            () if place % SIDE != dst % SIDE => HOSTS + moved(place, step(place % SIDE, dst % SIDE), 0),
            () if place != dst => HOSTS + moved(place, 0, step(place / SIDE, dst / SIDE)),
            () => dst,
        };
        network.ports[node].iter().copied().find(|&port| network.wires[port as usize].to == next)
    }
}

fn run(network: Network, mut routing: impl Routing) -> Result<Outcome> {
    let mut plan = Plan::new(network, Framing::default());
    for host in 0..HOSTS {
        plan.add(&mut routing, Flow::new(host, moved(host, 1, 1), 1_000_000))?;
    }
    let settings = roce::Settings::default();
    Simulation::new(&plan, Parts::new(&plan, routing)?, Roce::new(&settings))?.run(|_| ())
}

fn main() -> Result<()> {
    for (name, outcome) in
        [("dimension order", run(torus(), DimensionOrder)?), ("ECMP", run(torus(), Ecmp::new(&torus()))?)]
    {
        println!("{name}: {:?} after {} µs", outcome.ending, outcome.end_ps / 1_000_000);
    }
    Ok(())
}

#[test]
fn dimension_order_gives_each_flow_links_of_its_own_and_ecmp_does_not() -> Result<()> {
    let worst =
        |outcome: Outcome| outcome.flows.iter().map(|flow| flow.slowdown().unwrap()).fold(0.0, f64::max);
    // A host's link also carries an ACK of 86 bytes for each 4,178 of data.
    assert!(worst(run(torus(), DimensionOrder)?) < 1.03);
    assert!(worst(run(torus(), Ecmp::new(&torus()))?) > 1.9);
    Ok(())
}
