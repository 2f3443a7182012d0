"""The `cost` section of a chip: what one event takes in energy and time, and one part in area."""

from pydantic import BaseModel, ConfigDict, Field


class CostKeys(BaseModel):
    """Unit costs. The defaults are assumptions, of the order that a 65 nm process gives."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, strict=True)

    clock_mhz: float = Field(default=10.0, gt=0, description="array cycles, one input plane each (MHz)")
    adc_clock_mhz: float = Field(default=100.0, gt=0, description="an ADC's comparator decisions (MHz)")
    digital_clock_mhz: float = Field(default=500.0, gt=0, description="the digital back end's clock (MHz)")
    digital_lanes: int = Field(default=4, ge=1, description="kernel values that it finishes in one clock")

    cell_fj: float = Field(default=1.0, ge=0, description="one cell moves its charge to the row line (fJ)")
    driver_fj: float = Field(default=2.0, ge=0, description="one pulse of an input line, for each row (fJ)")
    driver_recovery: float = Field(
        default=0.0, ge=0, lt=1, description="share of that energy which resonant drivers recover"
    )
    comparator_fj: float = Field(default=50.0, ge=0, description="one comparator decision in an ADC (fJ)")
    capacitor_fj: float = Field(default=2.0, ge=0, description="charging an ADC's unit capacitor (fJ)")
    refresh_fj: float = Field(default=20.0, ge=0, description="reading and rewriting one cell (fJ)")
    adder_fj: float = Field(default=3.0, ge=0, description="one bit of an addition (fJ)")
    memory_fj: float = Field(default=20.0, ge=0, description="reading one bit of digital memory (fJ)")

    cell_um2: float = Field(default=1.0, ge=0, description="one cell; an XOR pair is two (µm²)")
    driver_um2: float = Field(default=20.0, ge=0, description="one input line's driver and refresh (µm²)")
    comparator_um2: float = Field(default=40.0, ge=0, description="one comparator with its latch (µm²)")
    capacitor_um2: float = Field(default=2.0, ge=0, description="an ADC's unit capacitor (µm²)")
    adder_um2: float = Field(default=10.0, ge=0, description="one bit of an adder with its register (µm²)")
    memory_um2: float = Field(default=0.7, ge=0, description="one bit of digital memory (µm²)")
