// Events and commands for other QPs give a QP no work and leave its state alone, even those of a
// QPN that shares its row. The watched QP's row is cleared and started, and it then gets no event.
module coalescer (
    input clock, new_owner_valid, begins_pass,
    input request_valid, request_cnp, request_sent, request_start, request_fail, request_reset, request_clear,
    input [23:0] new_owner_qp, request_qp
);
    localparam CLEARS = 0, STARTS = 1, STARTED = 6, ACTIVE = 1;

    (* anyconst *) wire [23:0] watched;
    wire update_valid, update_fresh, update_cnp, update_sent, tally_cnp_ignored;
    wire [23:0] update_qp;
    wire [1:0] update_state;

    wire owner_valid;
    wire [23:0] owner_qp, request_row = {23'd0, request_qp[0]};

    rnic_cc_events_ram_store_pipeline_owners directory (
        .clock, .assign_to_valid(new_owner_valid), .assign_to_row({23'd0, new_owner_qp[0]}), .new_owner(new_owner_qp),
        .row(request_row), .qp(request_qp), .owner_valid, .owner_qp
    );
    rnic_cc_events_pipeline_coalescer dut (
        .clock, .owner_valid, .owner_qp, .begins_pass, .request_valid, .request_row, .request_cnp,
        .request_sent, .request_start, .request_fail, .request_reset, .request_clear,
        .request_if_idle(1'b0), .request_swap(1'b0),
        .update_valid, .update_qp, .update_state, .update_fresh, .update_cnp, .update_sent, .tally_cnp_ignored
    );

    reg [2:0] age = 0;
    reg [3:1] may_begin = 0;
    reg running = 0, other_was_cut = 0;
    wire for_row = request_qp[0] == watched[0];
    wire ours = age == STARTED && update_valid && update_qp[0] == watched[0];

    always @(posedge clock) begin
        if (age < STARTED) age <= age + 1;
        may_begin <= {may_begin, request_valid && !request_clear};
        running <= age == STARTED && (running || ours);
        if (running && update_valid && !ours && update_cnp) other_was_cut <= 1;
    end

    `GIVEN(!begins_pass || may_begin[3])
    `GIVEN(age != CLEARS || (request_valid && for_row && request_clear && new_owner_valid && new_owner_qp == watched))
    `GIVEN(age != STARTS || (request_valid && for_row && request_start))
    // The life cycle gives a taken row no new owner, and lets no other QPN do more than read it.
    `GIVEN(age == CLEARS || !(new_owner_valid && new_owner_qp[0] == watched[0]))
    `GIVEN(!for_row || !(request_fail || request_reset))
    `GIVEN(!for_row || !((request_clear && age != CLEARS) || (request_start && age != STARTS)))
    `GIVEN(!(request_cnp || request_sent) || (request_qp != watched && age != CLEARS))

    `CLAIM(takes_no_event, !ours || !(update_cnp || update_sent))
    `CLAIM(keeps_its_state, !ours || (update_state == ACTIVE && update_qp == watched && !(running && update_fresh)))
    `COVER(ours && running && other_was_cut && tally_cnp_ignored)

    // The rest makes the claims inductive.
    `PROBE(owners, 48, directory.tags[1],directory.tags[0])
    `PROBE(words, 78, dut.u_pending.rows.word_1,dut.u_pending.rows.word_0)
    wire active, failed, ecn_enabled, fresh, report, sent;
    wire [19:0] bytes;
    wire [12:0] cnps;
    assign {active, failed, ecn_enabled, fresh, report, sent, bytes, cnps} = words[39*watched[0] +: 39];
    `CLAIM(ages, age <= STARTED)
    `CLAIM(owns_its_row, age == CLEARS || owners[24*watched[0] +: 23] == watched[23:1])
    `CLAIM(has_nothing_pending, age != STARTED || (active && !sent && cnps == 0 && !(fresh && (running || ours))))
endmodule

module rnic_cc_events_pipeline_coalescer_pending (
    input clock, access_valid,
    input [23:0] access_qp,
    input changed_flags_active, changed_flags_failed, changed_flags_ecn_enabled,
    input changed_fresh, changed_report, changed_sent,
    input [19:0] changed_bytes,
    input [12:0] changed_cnps,
    output current_flags_active, current_flags_failed, current_flags_ecn_enabled,
    output current_fresh, current_report, current_sent,
    output [19:0] current_bytes,
    output [12:0] current_cnps,
    output written_sent,
    output [12:0] written_cnps
);
    // Left free: `written` only asks for another pass.
    row_model #(.WIDTH(39)) rows (
        .clock, .valid(access_valid), .row(access_qp[0]),
        .changed({changed_flags_active, changed_flags_failed, changed_flags_ecn_enabled,
                  changed_fresh, changed_report, changed_sent, changed_bytes, changed_cnps}),
        .current({current_flags_active, current_flags_failed, current_flags_ecn_enabled,
                  current_fresh, current_report, current_sent, current_bytes, current_cnps})
    );
endmodule
