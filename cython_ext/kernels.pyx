"""Stateless kernels over arrays that Python allocated and checked.

The parts make one module, so that each instruction set costs one compilation.
Arguments are inputs unless marked. `start` and `stop` bound the rows that a call works on.
"""

from libc.math cimport log
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from keyed_random cimport fill_uniforms, random_bits, random_uniform
from simd cimport *

import numpy as np

from guided_topics.arrays import empty_table, zero_table


cdef extern from "cpu.h":
    bint cpu_has_avx2()


def supports_avx2():
    return cpu_has_avx2()


include "packing.pyx"
include "products.pyx"
include "draws.pyx"
include "tokens.pyx"
include "sampler.pyx"
include "word_lists.pyx"
include "sparse_sampler.pyx"
include "logits.pyx"
include "log_prior.pyx"
include "triplets.pyx"
include "inference.pyx"
include "dirichlet.pyx"
include "siamese.pyx"
include "predictor.pyx"
include "changes.pyx"
