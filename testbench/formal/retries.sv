// The update pipeline's queue of retries never overflows, whatever else asks for slots.
module retries (input clock, retry_valid, request_valid, timer_wake_valid, algorithm_wake_valid);
    `SWEEP
    rnic_cc_events_pipeline_arbiter dut (
        .clock, .sweep_valid(sweeping), .retry_valid, .request_valid, .timer_wake_valid, .algorithm_wake_valid
    );
    `PROBE(count, 5, dut.u_retries.count)

    `CLAIM(has_room, sweeping || !retry_valid || count < 16)
    `COVER(!sweeping && retry_valid && count >= 13)
endmodule
