#ifndef DCT_GLSL
#define DCT_GLSL
// The orthonormal 8 x 8 DCT-II of JPEG (ITU-T T.81, A.3.3), by the factorization of Arai, Agui and Nakajima.

// Multiplying output k of transform_line by this gives the orthonormal coefficient.
const float DCT_SCALES[8] = float[](0.353553391, 0.254897790, 0.270598050, 0.300672443, 0.353553391,
                                    0.449988112, 0.653281482, 1.281457724);

// Row-major. Every index must be constant after unrolling, so that it stays in registers.
float block[64];

// Transforms the 8 elements of `block` from index `first`, `stride` apart, in place.
void transform_line(int first, int stride)
{
    float sums[4], differences[4];
    for (int i = 0; i < 4; i++) {
        float low = block[first + i * stride], high = block[first + (7 - i) * stride];
        sums[i] = low + high;
        differences[i] = low - high;
    }

    // The even frequencies are a 4-point DCT of the sums.
    float outer_sum = sums[0] + sums[3], inner_sum = sums[1] + sums[2];
    float outer_difference = sums[0] - sums[3];
    float rotated = (sums[1] - sums[2] + outer_difference) * 0.707106781;
    block[first] = outer_sum + inner_sum;
    block[first + 4 * stride] = outer_sum - inner_sum;
    block[first + 2 * stride] = outer_difference + rotated;
    block[first + 6 * stride] = outer_difference - rotated;

    // The odd frequencies need one rotation of the differences.
    float inner = differences[3] + differences[2], outer = differences[1] + differences[0];
    float middle = (differences[2] + differences[1]) * 0.707106781;
    float common_term = (inner - outer) * 0.382683433;
    float inner_rotated = 0.541196100 * inner + common_term,
          outer_rotated = 1.306562965 * outer + common_term;
    block[first + 5 * stride] = differences[0] - middle + inner_rotated;
    block[first + 3 * stride] = differences[0] - middle - inner_rotated;
    block[first + stride] = differences[0] + middle + outer_rotated;
    block[first + 7 * stride] = differences[0] + middle - outer_rotated;
}

void transform_block()
{
    for (int row = 0; row < 8; row++)
        transform_line(8 * row, 1);
    for (int column = 0; column < 8; column++)
        transform_line(column, 8);
}

// Returns a coefficient by its row-major index, after transform_block.
float get_coefficient(int index) { return block[index] * (DCT_SCALES[index / 8] * DCT_SCALES[index % 8]); }

#endif
