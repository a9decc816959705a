//! Modules that fit the inline core into open NIC shells.

use super::Core;
use crate::hdl::{Synth, TypeKind};
use crate::ports::QpRequest;

/// The width of the CMAC's streams.
pub const OPENNIC_WIDTH: usize = 512;

pub fn corundum(core: Core) -> String {
    filled(core, include_str!("templates/corundum.v"))
}

pub fn opennic(core: Core) -> String {
    filled(core, include_str!("templates/opennic.v"))
}

/// With the bus width, and the ports that neither shell has a use for tied off.
fn filled(core: Core, template: &str) -> String {
    let TypeKind::Composite(fields) = QpRequest::descriptor().kind else { unreachable!("it is a record") };
    let inputs = fields.iter().map(|field| {
        let bits = if let TypeKind::Bits(bits) = field.kind.kind { bits } else { 1 };
        format!("        .qp_request_{}({bits}'d0)", field.fieldname)
    });
    let outputs = "qp_response_valid qp_response_refused binding_valid binding_paired binding_row binding_qp may_send \
        rate_valid rate_qp rate_kbps rate_wide_kbps";
    let unused =
        Vec::from_iter(inputs.chain(outputs.split(' ').map(|output| format!("        .{output}()"))));
    let template = template.replace("/* WIDTH */", &core.build.width().to_string());
    core.renamed(&template.replace("        /* UNUSED */", &unused.join(",\n")))
}
