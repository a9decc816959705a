# Vivado, with the core as the top of an out-of-context run: 250 MHz.
# In a NIC the shell's own clock constraint takes the place of this file: the core has one
# clock, a synchronous reset, and no false or multicycle paths.
create_clock -name clk -period 4.000 [get_ports clk]

# A quarter of the period is left to the logic on the other side of each port.
set_input_delay -clock clk 1.000 [get_ports -filter {DIRECTION == IN && NAME != clk}]
set_output_delay -clock clk 1.000 [all_outputs]
