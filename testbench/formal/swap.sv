// A row changes hands only with no events pending, and its context, as the last pass stored it, is
// then offered to memory until it is taken. The other requests and the arithmetic are free.
module swap (input clock, issues, departure_taken);
    `SWEEP
    (* anyconst *) wire [2:0] row;
    wire swap_valid, left_valid, left_was_idle, passed_valid, departure_qp_valid;
    wire [23:0] swap_row, passed_row;
    (* anyseq *) wire [30:0] new_rate;
    wire [30:0] left_rate, departing_rate;

    rnic_cc_pipeline dut (
        .clock, .sweep_valid(sweeping), .from_algorithm_new_rate_kbps(new_rate),
        .from_store_locked_valid(1'b0),
        .to_store_passed_valid(passed_valid), .to_store_passed_row(passed_row),
        .to_store_left_valid(left_valid), .to_store_left_was_idle(left_was_idle),
        .to_store_left_context_dcqcn_rate_kbps(left_rate)
    );
    rnic_cc_cache_store_swapper swapper (
        .clock, .clear(sweeping), .request_valid(swap_valid), .request_row(swap_row),
        .request_taken(issues), .left_valid, .left_was_idle,
        .left_context_dcqcn_rate_kbps(left_rate), .departure_qp_valid, .departure_taken,
        .departure_context_dcqcn_rate_kbps(departing_rate)
    );
    `PROBE(request, 27, dut.arbiter_granted_if_idle,dut.arbiter_granted_swap,dut.arbiter_granted_valid,dut.arbiter_granted_row)
    `PROBE(has_victim, 1, swapper.current_victim_valid)
    `PROBE(pending, 14, dut.u_coalescer.pending_current_sent,dut.u_coalescer.pending_current_cnps)

    reg stored = 0, owed = 0, ours = 0, had_work = 0, was_refused = 0, last, due;
    always @(posedge clock) begin
        if (passed_valid && passed_row[2:0] == row) {stored, last} <= {1'b1, new_rate[0]};
        had_work <= |pending;
        if (departure_taken) owed <= 0;
        if (left_valid && left_was_idle) {owed, ours, due} <= {has_victim, stored && swap_row[2:0] == row, last};
        if (left_valid && !left_was_idle) was_refused <= 1;
    end

    // A swap enters the pipeline when the swapper's request is taken, and at no other time.
    `GIVEN(request[26:25] == {2{swap_valid && issues}} && !request[23:3])
    `GIVEN(!request[25] || (request[24] && request[2:0] == swap_row[2:0]))

    `CLAIM(leaves_no_work, !(left_valid && left_was_idle && had_work))
    `CLAIM(offers_each_victim, departure_qp_valid == owed)
    `CLAIM(offers_its_last_context, !(owed && ours) || departing_rate[0] == due)
    `COVER(owed && ours && due && was_refused)
endmodule
