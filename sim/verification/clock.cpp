// Clocks a testbench that was compiled with KERNSIL_EXTERNAL_CLOCK until it calls $finish.
#include "Vbench.h"
#include "verilated.h"

double sc_time_stamp() { return 0; }

int main(int argc, char** argv) {
    Verilated::commandArgs(argc, argv);
    Vbench* bench = new Vbench;
    while (!Verilated::gotFinish()) {
        bench->clk = 0;
        bench->eval();
        bench->clk = 1;
        bench->eval();
    }
    bench->final();
    delete bench;
}
