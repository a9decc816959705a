// The CNP engine with two rows, behind the RAM store's arbiter of tasks. `QUEUES`, `WINDOW` or `DEFER` picks the claims.
//
// The block that times the windows is cut out: any open window may end at any time. windows.sv
// proves that the real one ends each window once, and not early.
module engine (
    input clock, mark_valid, mark_qp, notify_done,
    input order_valid, order_qp, order_start, is_owner
);
    // `defer`, or `focus`, which is the same without a service rate.
    (* anyconst *) wire focus;

    `SWEEP
    (* anyconst *) wire row;
    (* anyconst *) wire [4:0] notify_limit;
    wire order_ready, served, accepted, dropped;
    wire [23:0] qp;

    wire task_valid, task_mark, task_normal_turn, task_preferred_turn, task_window_end;
    wire task_start, task_stop, task_clear, task_ecn_enabled;
    wire recall_valid, recall_window_end, recall_preferred, recall_taken;
    wire [23:0] task_row, recall_qp;

    // The directory's answer: the task's row, and any verdict on whether a mark's QPN owns it.
    reg [3:1] asked_rows = 0;
    always @(posedge clock) asked_rows <= {asked_rows, task_row[0]};

    rnic_cc_events_ram_store_tasks arbiter (
        .clock, .sweep_valid(sweeping), .sweep_qp({21'd0, swept}), .closed(sweeping),
        .order_valid, .order_qp({23'd0, order_qp}), .order_start, .order_taken(order_ready),
        .mark_valid, .mark_qp({23'd0, mark_qp}),
        .recall_valid, .recall_qp, .recall_window_end, .recall_preferred, .recall_taken,
        .task_valid, .task_row, .task_mark, .task_normal_turn, .task_preferred_turn, .task_window_end,
        .task_start, .task_stop, .task_clear, .task_ecn_enabled
    );
    rnic_cc_events_cnp_engine dut (
`ifdef DEFER
        .parameters_cnp_overload(focus ? 3'd4 : 3'd1), .parameters_cnp_interval_ns(24'd0), .now_ns(32'd0),
`endif
        .clock, .clear(sweeping), .notify_limit, .notify_done,
        .from_store_task_valid(task_valid), .from_store_task_row(task_row), .from_store_task_mark(task_mark),
        .from_store_task_normal_turn(task_normal_turn), .from_store_task_preferred_turn(task_preferred_turn),
        .from_store_task_window_end(task_window_end), .from_store_task_start(task_start),
        .from_store_task_stop(task_stop), .from_store_task_clear(task_clear), .from_store_task_swap(1'b0),
        .from_store_task_ecn_enabled(task_ecn_enabled), .from_store_recall_taken(recall_taken),
        .from_store_owner_valid(is_owner), .from_store_owner_qp({23'd0, asked_rows[3]}),
        .to_store_recall_valid(recall_valid), .to_store_recall_qp(recall_qp),
        .to_store_recall_window_end(recall_window_end), .to_store_recall_preferred(recall_preferred),
        .decision_qp(qp), .decision_served(served), .decision_accepted(accepted), .decision_dropped(dropped)
    );
    `PROBE(stopping, 1, dut.u_rows.decide_stop)
    `PROBE(joins, 1, dut.u_service.u_normal.push)
    `PROBE(backlog, 1, dut.u_service.u_normal.not_empty)
    `PROBE(end_offered, 1, dut.windows_ended_valid)
    `PROBE(end_qp, 24, dut.windows_ended_qp)
    `PROBE(end_taken, 1, dut.u_windows.end_taken)
    `PROBE(almost_full, 1, dut.windows_almost_full)

    // With the decision: its row's QP has failed or was reset.
    reg stopped = 0;
    // The row's open windows, one bit each, and whether the newest is its present owner's.
    reg [3:0] open = 0;
    reg in_window = 0, just_ended = 0;
    wire ours = qp[0] == row;
    wire ends = end_taken && end_qp[0] == row;
    wire [3:0] still_open = open >> ends;

    always @(posedge clock) begin
        stopped <= stopping;
        just_ended <= end_taken;
        open <= served && ours ? {still_open, 1'b1} : still_open;
        if (still_open == 0 || (stopped && ours)) in_window <= 0;
        if (served && ours) in_window <= 1;
    end

    `GIVEN(!order_valid || !sweeping)

`ifdef QUEUES
    // The claims are those of the two queues below.
    `COVER(joins && backlog)
`else
    `GIVEN(!end_offered || just_ended || end_qp[0] != row || open[0])
`endif

`ifdef WINDOW
    `CLAIM(one_cnp_in_a_window, !(served && ours && in_window))
    `CLAIM(four_windows_at_most, !(served && ours && open[3]))
    `CLAIM(takes_each_end_once, !end_taken || (end_offered && !just_ended))

    reg had_two = 0;
    always @(posedge clock) if (open[1]) had_two <= 1;
    `COVER(had_two && served && ours && !accepted)
`endif

`ifdef DEFER
    reg waiting = 0;
    reg [1:0] started = 0, port_took = 0;
    reg [4:0] outstanding = 0;
    reg [5:0] waited = 0;

    always @(posedge clock) begin
        if (order_valid && order_ready) started[order_qp] <= 1;
        if (ours && accepted) waiting <= 1;
        if (ours && served) waiting <= 0;
        waited <= waiting && !in_window ? waited + 1 : 0;
        outstanding <= outstanding + served - notify_done;
        port_took <= outstanding == 0 || notify_done ? 0 : port_took + 1;
    end

    `GIVEN(!order_valid || (order_start && !started[order_qp]))
    `GIVEN(notify_limit >= 1 && notify_limit <= 16 && !almost_full)
    `GIVEN(outstanding == 0 ? !notify_done : notify_done || !(&port_took))

    `CLAIM(drops_nothing, !dropped)
    `CLAIM(answers_in_time, waited < `BOUND)
    `COVER(served && ours && waited >= 16)
    `include "defer.svh"
`endif
endmodule

`define ROW_QUEUE(name) \
    module name (input clock, clear, push, pop, input [23:0] tail, output not_empty, output [23:0] head); \
        queue_model #(.WIDTH(24), .DEPTH(2)) queue (.clock, .clear, .push, .pop, .tail, .not_empty, .head); \
    endmodule
`ROW_QUEUE(rnic_cc_events_cnp_engine_service_normal)
`ROW_QUEUE(rnic_cc_events_cnp_engine_service_preferred)

module rnic_cc_events_cnp_engine_rows_states (
    input clock, access_valid,
    input [23:0] access_qp,
    input changed_ecn_enabled, changed_high_class, changed_wanted, changed_in_window,
    input changed_in_normal, changed_in_preferred, changed_countdown_zero, changed_countdown_below_two,
    input [1:0] changed_stale_windows,
    input [3:0] changed_countdown,
    output current_ecn_enabled, current_high_class, current_wanted, current_in_window,
    output current_in_normal, current_in_preferred, current_countdown_zero, current_countdown_below_two,
    output [1:0] current_stale_windows,
    output [3:0] current_countdown
);
    row_model #(.WIDTH(14)) rows (
        .clock, .valid(access_valid), .row(access_qp[0]),
        .changed({changed_ecn_enabled, changed_high_class, changed_wanted, changed_in_window,
                  changed_in_normal, changed_in_preferred, changed_countdown_zero, changed_countdown_below_two,
                  changed_stale_windows, changed_countdown}),
        .current({current_ecn_enabled, current_high_class, current_wanted, current_in_window,
                  current_in_normal, current_in_preferred, current_countdown_zero, current_countdown_below_two,
                  current_stale_windows, current_countdown})
    );
endmodule

module rnic_cc_events_cnp_engine_windows (
    input clock, clear, issued_valid, done, end_taken,
    input [23:0] window_ns, issued_qp,
    input [31:0] now_ns,
    input [1:0] doublings,
    output almost_full, ended_valid, due_valid,
    output [23:0] ended_qp,
    output [31:0] due_ns
);
    (* anyseq *) wire [2:0] anything;
    assign {ended_qp, ended_valid, almost_full} = anything;
endmodule
