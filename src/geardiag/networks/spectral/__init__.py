"""Wide dilated convolution on the CPU, by overlap-save FFT.

`windows` decides which samples go into each transform, `kernels` does the arithmetic on `lanes` of
channels, and `operator` joins them to autograd.
"""
