//! The programmable engine, its language and its programs.

mod hardware;
mod language;
mod merging;
mod published;
mod verdicts;

use crate::support::{build, connection, drained};
use rnic_cc::Build;
use rnic_cc::isa::Handler;
use rnic_cc::registers::Parameters;
use rnic_cc_model::ModelNic;
use rnic_cc_model::nic::{Effect, Nic};
use rnic_cc_testbench::programs::{ENVIRONMENT, event, image};

fn engine(qps: u32, lanes: usize) -> Build {
    build(qps, 64).with_engine(lanes).unwrap()
}

/// With QP 0 started on the program.
fn running<N: Nic>(mut nic: N, program: &str) -> N {
    nic.load(1, &image(program)).unwrap();
    nic.choose_program(1).unwrap();
    nic.start(&connection(0)).unwrap();
    nic
}

fn model(program: &str) -> ModelNic {
    running(ModelNic::new(engine(2, 1), Parameters::at_reset()), program)
}

fn grants(nic: &mut impl Nic) -> Vec<u32> {
    let bytes = |effect| if let Effect::Grant(bytes) = effect { Some(bytes) } else { None };
    drained(nic).into_iter().filter_map(|output| bytes(output.effect)).collect()
}
