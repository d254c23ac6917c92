// flags: -fopenmp
// levels: 2
// run: no
// A simd loop's private variable whose address is taken. On nvptx each lane is a CUDA thread, and has the variable in
// its own local memory, with its alignment. With one lane it is a plain slot of the loop's function.
// front-ir: fork [^\n]*lane
// ptx: \.local \.align 64 \.b8 \S+\[20\]
// ptx: %tid\.x
// ptx-not: \.shared \.align 64
// ir: \$0 = size 20 align 64\n
// ir-not: lane_index
__attribute__((noinline)) void fill(int *scratch, int seed)
{
    for (int k = 0; k < 5; k++)
        scratch[k] = seed + k;
}

void on_lanes(int *out)
{
#pragma omp target simd map(out[0:999])
    for (int i = 0; i < 999; i++) {
        _Alignas(64) int scratch[5];
        fill(scratch, i);
        out[i] = scratch[i % 5];
    }
}
