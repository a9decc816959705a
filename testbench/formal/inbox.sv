// Events and commands for other QPs give a QP no work and leave its state alone, even those of a
// QPN that shares its row. The watched QP's row is cleared and started, and it then gets no event.
module inbox (
    input clock, new_owner_valid, leads,
    input request_valid, request_cnp, request_sent, request_start, request_fail, request_reset, request_clear,
    input [23:0] new_owner_qp, request_qp
);
    localparam CLEARS = 0, STARTS = 1, STARTED = 6, ACTIVE = 1;

    (* anyconst *) wire [23:0] watched;
    wire visit_valid, visit_fresh, visit_cnp, visit_sent, tally_cnp_ignored;
    wire [23:0] visit_qp;
    wire [1:0] visit_state;

    rnic_cc_events_pipeline_inbox dut (
        .clock, .new_owner_valid, .new_owner_qp, .leads, .request_valid, .request_qp, .request_cnp,
        .request_sent, .request_start, .request_fail, .request_reset, .request_clear,
        .visit_valid, .visit_qp, .visit_state, .visit_fresh, .visit_cnp, .visit_sent, .tally_cnp_ignored
    );

    reg [2:0] age = 0;
    reg [3:1] may_lead = 0;
    reg running = 0, other_was_cut = 0;
    wire for_row = request_qp[0] == watched[0];
    wire ours = age == STARTED && visit_valid && visit_qp[0] == watched[0];

    always @(posedge clock) begin
        if (age < STARTED) age <= age + 1;
        may_lead <= {may_lead, request_valid && !request_clear};
        running <= age == STARTED && (running || ours);
        if (running && visit_valid && !ours && visit_cnp) other_was_cut <= 1;
    end

    `GIVEN(!leads || may_lead[3])
    `GIVEN(age != CLEARS || (request_valid && for_row && request_clear && new_owner_valid && new_owner_qp == watched))
    `GIVEN(age != STARTS || (request_valid && for_row && request_start))
    // The life cycle gives a taken row no new owner, and lets no other QPN do more than read it.
    `GIVEN(age == CLEARS || !(new_owner_valid && new_owner_qp[0] == watched[0]))
    `GIVEN(!for_row || !(request_fail || request_reset))
    `GIVEN(!for_row || !((request_clear && age != CLEARS) || (request_start && age != STARTS)))
    `GIVEN(!(request_cnp || request_sent) || (request_qp != watched && age != CLEARS))

    `CLAIM(takes_no_event, !ours || !(visit_cnp || visit_sent))
    `CLAIM(keeps_its_state, !ours || (visit_state == ACTIVE && visit_qp == watched && !(running && visit_fresh)))
    `COVER(ours && running && other_was_cut && tally_cnp_ignored)

    // The rest makes the claims inductive.
    `PROBE(owners, 48, dut.u_directory.owners[1],dut.u_directory.owners[0])
    `PROBE(words, 80, dut.u_mail.rows.word_1,dut.u_mail.rows.word_0)
    wire active, failed, takes_part, enrolled, fresh, report, sent;
    wire [19:0] bytes;
    wire [12:0] cnps;
    assign {active, failed, takes_part, enrolled, fresh, report, sent, bytes, cnps} = words[40*watched[0] +: 40];
    `CLAIM(ages, age <= STARTED)
    `CLAIM(owns_its_row, age == CLEARS || owners[24*watched[0] +: 24] == watched)
    `CLAIM(has_no_mail, age != STARTED || (active && !sent && cnps == 0 && !(fresh && (running || ours))))
endmodule

module rnic_cc_events_pipeline_inbox_mail (
    input clock, access_valid,
    input [23:0] access_qp,
    input changed_active, changed_failed, changed_takes_part, changed_enrolled,
    input changed_fresh, changed_report, changed_sent,
    input [19:0] changed_bytes,
    input [12:0] changed_cnps,
    output current_active, current_failed, current_takes_part, current_enrolled,
    output current_fresh, current_report, current_sent,
    output [19:0] current_bytes,
    output [12:0] current_cnps,
    output written_sent,
    output [12:0] written_cnps
);
    // Left free: `written` only asks for another pass.
    row_model #(.WIDTH(40)) rows (
        .clock, .valid(access_valid), .row(access_qp[0]),
        .changed({changed_active, changed_failed, changed_takes_part, changed_enrolled,
                  changed_fresh, changed_report, changed_sent, changed_bytes, changed_cnps}),
        .current({current_active, current_failed, current_takes_part, current_enrolled,
                  current_fresh, current_report, current_sent, current_bytes, current_cnps})
    );
endmodule
