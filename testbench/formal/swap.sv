// A row changes hands only with its inbox empty, and its context, as the last pass stored it, is
// then offered to memory until it is taken. The other requests and the arithmetic are free.
module swap (input clock, issues, departure_taken);
    `SWEEP
    (* anyconst *) wire [2:0] row;
    wire swap_valid, left_valid, left_swapped, passed_valid, departure_qp_valid;
    wire [23:0] swap_qp, passed_qp;
    wire [28:0] trace_rate_kbps, left_rate, departing_rate;

    rnic_cc_pipeline dut (
        .clock, .sweep_valid(sweeping), .trace_rate_kbps,
        .to_cache_passed_valid(passed_valid), .to_cache_passed_qp(passed_qp),
        .to_cache_left_valid(left_valid), .to_cache_left_swapped(left_swapped),
        .to_cache_left_context_dcqcn_rates_rate_kbps(left_rate)
    );
    rnic_cc_contexts_0_swapper swapper (
        .clock, .clear(sweeping), .swap_valid, .swap_qp, .swap_taken(issues), .left_valid, .left_swapped,
        .left_context_dcqcn_rates_rate_kbps(left_rate), .departure_qp_valid, .departure_taken,
        .departure_line_context_dcqcn_rates_rate_kbps(departing_rate)
    );
    `PROBE(request, 5, dut.arbiter_request_swap,dut.arbiter_request_valid,dut.arbiter_request_qp[2:0])
    `PROBE(has_victim, 1, swapper.current_victim_valid)
    `PROBE(mail, 14, dut.u_inbox.mail_current_sent,dut.u_inbox.mail_current_cnps)

    reg stored = 0, owed = 0, ours = 0, had_work = 0, was_refused = 0, last, due;
    always @(posedge clock) begin
        if (passed_valid && passed_qp[2:0] == row) {stored, last} <= {1'b1, trace_rate_kbps[0]};
        had_work <= |mail;
        if (departure_taken) owed <= 0;
        if (left_valid && left_swapped) {owed, ours, due} <= {has_victim, stored && swap_qp[2:0] == row, last};
        if (left_valid && !left_swapped) was_refused <= 1;
    end

    // A swap enters the pipeline when the swapper's request is taken, and at no other time.
    `GIVEN(request[4] == (swap_valid && issues))
    `GIVEN(!request[4] || request[3:0] == {1'b1, swap_qp[2:0]})

    `CLAIM(leaves_no_work, !(left_valid && left_swapped && had_work))
    `CLAIM(offers_each_victim, departure_qp_valid == owed)
    `CLAIM(offers_its_last_context, !(owed && ours) || departing_rate[0] == due)
    `COVER(owed && ours && due && was_refused)
endmodule
