// Each pass loads the context that the last pass of the same row stored, whatever requests come
// between. The requests and the results of the arithmetic are free on every clock.
module contexts (input clock, sweep_valid);
    localparam LOAD_TO_TRACE = 10;

    (* anyconst *) wire row;
    wire trace_valid;
    wire [23:0] trace_qp;
    wire [28:0] trace_rate_kbps;

    rnic_cc_events_pipeline dut (.clock, .sweep_valid, .trace_valid, .trace_qp, .trace_rate_kbps);
    `PROBE(loading, 29, dut.contexts_loaded_dcqcn_rates_rate_kbps)

    // A context is one RAM word, so one bit shows where it came from.
    reg stored = 0, left, other_differs = 0;
    reg [LOAD_TO_TRACE:1] loaded;
    wire ours = trace_valid && trace_qp[0] == row;

    always @(posedge clock) begin
        loaded <= {loaded, loading[0]};
        if (ours) {stored, left} <= {1'b1, trace_rate_kbps[0]};
        if (trace_valid) other_differs <= !ours && stored && trace_rate_kbps[0] != left;
    end

    `CLAIM(finds_what_it_left, !(ours && stored) || loaded[LOAD_TO_TRACE] == left)
    `COVER(ours && other_differs)
endmodule
