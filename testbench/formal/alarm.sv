// The alarm's queue of wake-ups never overflows, whatever falls due and however long it is stalled.
module alarm (input clock, clears, wake_ready);
    reg started = 0;
    always @(posedge clock) started <= 1;

    rnic_cc_events_pipeline_alarm dut (.clock, .clear(clears || !started), .wake_ready);
    `PROBE(push, 1, dut.u_wakes.push)
    `PROBE(count, 5, dut.u_wakes.count)

    `CLAIM(has_room, !push || count < 16)
    `COVER(push && count >= 8)
endmodule
