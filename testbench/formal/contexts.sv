// Each pass loads the context that the last pass of the same row stored, whatever requests come
// between. The requests and the results of the arithmetic are free on every clock.
module contexts (input clock, sweep_valid);
    localparam LOAD_TO_STORE = 10, RECOVERY_TO_STORE = 7;

    (* anyconst *) wire row;
    wire [30:0] loading, loading_target;
    (* anyseq *) wire [30:0] new_rate;

    rnic_cc_events_pipeline dut (
        .clock, .sweep_valid,
        .to_algorithm_old_rate_kbps(loading), .from_algorithm_new_rate_kbps(new_rate),
        .to_algorithm_old_recovery_target_kbps(loading_target), .from_algorithm_new_recovery_target_kbps(new_rate)
    );

    `PROBE(stores, 1, dut.finished_valid)
    `PROBE(stored_row, 24, dut.finished_row)
    `PROBE(granted, 25, dut.arbiter_granted_swap,dut.arbiter_granted_row)
    `GIVEN(!granted[24:1])

    // A context is a word in each of two RAMs, so one bit of each shows where it came from.
    reg stored = 0, left, other_differs = 0;
    reg [LOAD_TO_STORE:1] loaded;
    reg [RECOVERY_TO_STORE:1] loaded_target;
    wire ours = stores && stored_row[0] == row;

    always @(posedge clock) begin
        loaded <= {loaded, loading[0]};
        loaded_target <= {loaded_target, loading_target[0]};
        if (ours) {stored, left} <= {1'b1, new_rate[0]};
        if (stores) other_differs <= !ours && stored && new_rate[0] != left;
    end

    `CLAIM(finds_what_it_left, !(ours && stored) || loaded[LOAD_TO_STORE] == left)
    `CLAIM(finds_its_recovery, !(ours && stored) || loaded_target[RECOVERY_TO_STORE] == left)
    `COVER(ours && other_differs)
endmodule
