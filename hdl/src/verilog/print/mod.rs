//! Writes a netlist as Verilog-2005: a module for each block, without what no output depends on.

mod memory;
mod module;
mod names;
mod wires;

use super::netlist::{NetId, Netlist, TOP};
use module::Module;
use names::Names;
pub use names::is_keyword;

/// What a parent needs in order to instantiate a module.
#[derive(Clone, Default)]
struct Interface {
    name: String,
    ports: Vec<(String, NetId)>,
}

/// The top module is `name`, and each of the others is `name` and the path of its instance.
pub fn print(netlist: &Netlist, name: &str) -> String {
    let mut live = vec![vec![]; netlist.scopes.len()];
    for (net, _) in netlist.live_nets().into_iter().enumerate().filter(|(_, is_live)| *is_live) {
        live[netlist.nets[net].scope].push(net);
    }
    let mut names = Names::default();
    let mut interfaces: Vec<_> = (netlist.scopes.iter())
        .map(|scope| names.claim(&scope.path.iter().fold(name.to_string(), |name, part| name + "_" + part)))
        .map(|name| Interface { name, ports: vec![] })
        .collect();
    let mut modules = vec![];
    for scope in (0..netlist.scopes.len()).rev().filter(|&scope| scope == TOP || !live[scope].is_empty()) {
        let (text, ports) = Module::print(netlist, scope, &live[scope], &interfaces);
        interfaces[scope].ports = ports;
        modules.push(text);
    }
    modules.reverse();
    format!("`resetall\n`timescale 1ns / 1ps\n`default_nettype none\n\n{}\n`resetall\n", modules.join("\n"))
}
