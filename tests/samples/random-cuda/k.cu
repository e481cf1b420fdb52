#define KERNEL extern "C" __global__ void
#define POINTER volatile int*
#define THREAD threadIdx.x
#define BLOCK blockIdx.x
KERNEL k0(POINTER x, int n, int m) { int t = THREAD, b = BLOCK;
for (int i = 0; i < n; i++) {
for (int j = t; j <= n; j += 1) { if (i >= (m * 12 + t)) return;
x[((int)(signed char)((i & ~99) >> 0))] = t;
}}}
KERNEL k1(POINTER x, int n, int m) { int t = THREAD, b = BLOCK;
for (int i = 0; i < m; i++, x += t) { if (((int)(signed char)n) < (i ^ 32)) break;
for (int j = i; j >= 0; j -= m) { if ((t % m) == 27) break;
for (int k = (b < n ? b : 100); k >= 0; k -= 1) {
if ((unsigned)(b * n + ((int)(signed char)24)) < (unsigned)(23 * 3 + j)) x[(((i & 2) * n + (max(b, n))) / m)] = t;
}}}}
KERNEL k2(POINTER x, int n, int m) { int t = THREAD, b = BLOCK;
for (int i = 1; i < (t ^ m); i *= 2) { if (t == (n * 3 + t)) break;
for (int j = t; j <= n; j += 1) {
for (int k = 0; k != m; k++) {
if ((unsigned)(i & ~1) < (unsigned)(k < k ? k : 4)) x[(max(((12 * n + b) / m), (max(k, (m % m)))))] = t;
}}}}
KERNEL k3(POINTER x, int n, int m) { int t = THREAD, b = BLOCK;
for (int i = n; i > 0; i >>= 1) {
x[(((i * 7 + 9) & 31) % m)] = t;
}}
KERNEL k4(POINTER x, int n, int m) { int t = THREAD, b = BLOCK;
for (int i = 0; i < m; i++, x += t) {
for (int j = 0; j < n; j++) { if (j >= (b * 7 + 3)) continue;
if ((unsigned)(max((max(20, i)), (j + i))) < (unsigned)(13 * 100 + t)) x[(((int)(unsigned char)(i / m)) & ~7)] = t;
}}}
KERNEL k5(POINTER x, int n, int m) { int t = THREAD, b = BLOCK;
for (int i = (b % 8); i >= 0; i -= 32) { if (((int)((unsigned)i % 32u)) < ((int)(signed char)i)) break;
for (int j = t; j <= n; j += 1) {
x[((max(2, (max(i, j)))) % m)] = t;
}}}
KERNEL k6(POINTER x, int n, int m) { int t = THREAD, b = BLOCK;
for (int i = 1; i < (19 - b); i *= 2) { if ((min(b, 1)) == (t ^ i)) break;
x[t] = t;
}}
KERNEL k7(POINTER x, int n, int m) { int t = THREAD, b = BLOCK;
for (int i = t; i <= n; i += 32) {
for (int j = 0; j != m; j++) { if (i == n) break;
x[(n | 8)] = t;
}}}
KERNEL k8(POINTER x, int n, int m) { int t = THREAD, b = BLOCK;
for (int i = (24 < n ? 24 : 32); i < ((int)(unsigned char)n); i += 2) {
for (int j = 0; j < n; j++) { if ((14 ^ 32) == (i / m)) continue;
if ((unsigned)((i | 2) % m) < (unsigned)(b - 33)) x[((int)(unsigned char)((i + n) ^ (max(j, m))))] = t;
}}}
KERNEL k9(POINTER x, int n, int m) { int t = THREAD, b = BLOCK;
for (int i = n; i > 0; i >>= 1) { if (((int)(unsigned char)i) < (t + i)) continue;
for (int j = 0; j < n; j++) { if ((t % m) == j) return;
if ((unsigned)((b + n) & 99) < (unsigned)((int)(unsigned char)b)) x[((j & ~2) % 100)] = t;
}}}
KERNEL k10(POINTER x, int n, int m) { int t = THREAD, b = BLOCK;
for (int i = 1; i < (n - b); i *= 2) { if ((n >> 3) < (min(m, t))) return;
for (int j = 0; j < n; j++) {
x[((min((31 | 4), (i * 7 + m))) % m)] = t;
}}}
KERNEL k11(POINTER x, int n, int m) { int t = THREAD, b = BLOCK;
for (int i = 0; i < m; i++, x += t) {
if ((unsigned)((t * 7 + i) & ~2) < (unsigned)(12 * 2 + i)) x[(((int)(signed char)(t % 2)) + ((32 ^ 3) >> 3))] = t;
}}
KERNEL k12(POINTER x, int n, int m) { int t = THREAD, b = BLOCK;
for (int i = 0; i != m; i++) {
for (int j = t; j <= n; j += 2) {
x[t] = t;
}}}
KERNEL k13(POINTER x, int n, int m) { int t = THREAD, b = BLOCK;
for (int i = 0; i != m; i++) {
for (int j = (b ^ 2); j < (i / m); j += m) {
x[(((j >> 2) + (i / 100)) + (max((min(j, j)), (b - i))))] = t;
}}}
KERNEL k14(POINTER x, int n, int m) { int t = THREAD, b = BLOCK;
for (int i = 0; i < n; i++) { if ((i & ~2) >= (t * n + i)) break;
x[((max((t % 2), (i % m))) % m)] = t;
}}
KERNEL k15(POINTER x, int n, int m) { int t = THREAD, b = BLOCK;
for (int i = n; i > 0; i >>= 1) {
for (int j = (t * n + n); j < (i * n + t); j += 3) { if (i < (t % 4)) break;
for (int k = 1; k < (b + i); k *= 2) {
x[(((n ^ 2) % 32) / 100)] = t;
}}}}
KERNEL k16(POINTER x, int n, int m) { int t = THREAD, b = BLOCK;
for (int i = (m % m); i >= 0; i -= 2) { if ((i & 3) < (max(t, 25))) return;
if ((unsigned)i < (unsigned)(m + b)) x[b] = t;
}}
KERNEL k17(POINTER x, int n, int m) { int t = THREAD, b = BLOCK;
for (int i = 0; i < n; i++) {
for (int j = t; j <= n; j += 3) { if ((i % m) < (n >> 0)) return;
x[(min(m, ((t | 4) + i)))] = t;
}}}
KERNEL k18(POINTER x, int n, int m) { int t = THREAD, b = BLOCK;
x[(((int)(unsigned char)(23 >> 4)) | 8)] = t;
}
KERNEL k19(POINTER x, int n, int m) { int t = THREAD, b = BLOCK;
for (int i = n; i > 0; i >>= 1) {
if ((unsigned)((t * n + i) * 8 + (t % 12)) < (unsigned)(t >> 4)) x[(((i + i) ^ t) / m)] = t;
}}
KERNEL k20(POINTER x, int n, int m) { int t = THREAD, b = BLOCK;
for (int i = 0; i != m; i++) { if ((i % m) == (i + b)) break;
for (int j = 1; j < (max(7, t)); j *= 2) {
for (int k = 0; k != m; k++) {
x[((k - (t / 7)) ^ 8)] = t;
}}}}
KERNEL k21(POINTER x, int n, int m) { int t = THREAD, b = BLOCK;
for (int i = 1; i < ((int)(signed char)b); i *= 2) { if ((max(n, t)) == (n % m)) return;
for (int j = 0; j < n; j++) {
x[((min((14 < j ? 14 : 3), t)) >> 0)] = t;
}}}
KERNEL k22(POINTER x, int n, int m) { int t = THREAD, b = BLOCK;
for (int i = 0; i < m; i++, x += -3) {
for (int j = n; j > 0; j >>= 1) {
for (int k = 1; k < ((int)(unsigned char)i); k *= 2) { if ((9 < n ? 9 : 32) == (k + m)) continue;
x[(((int)(unsigned char)k) | 4)] = t;
}}}}
KERNEL k23(POINTER x, int n, int m) { int t = THREAD, b = BLOCK;
x[(((int)(signed char)(t * 2 + b)) * 7 + ((t - b) - (m + t)))] = t;
}
KERNEL k24(POINTER x, int n, int m) { int t = THREAD, b = BLOCK;
for (int i = 0; i < m; i++, x += t) {
x[((min((n >> 2), (b & ~11))) + (t >> 2))] = t;
}}
KERNEL k25(POINTER x, int n, int m) { int t = THREAD, b = BLOCK;
for (int i = n; i > 0; i >>= 1) {
for (int j = 0; j < m; j++, x += t) {
if ((unsigned)((i ^ n) - (n < j ? n : 3)) < (unsigned)(min(38, 17))) x[(((int)(unsigned char)(b ^ 12)) % m)] = t;
}}}
KERNEL k26(POINTER x, int n, int m) { int t = THREAD, b = BLOCK;
for (int i = 1; i < (m + t); i *= 2) {
for (int j = (i & 7); j >= 0; j -= 1) { if ((n % m) >= (n + b)) continue;
x[(((j ^ 8) ^ i) * 100 + (j * n + ((int)(signed char)n)))] = t;
}}}
KERNEL k27(POINTER x, int n, int m) { int t = THREAD, b = BLOCK;
for (int i = (min(t, b)); i < m; i += 2) { if ((10 | 32) < (min(i, b))) continue;
for (int j = (m < n ? m : 7); j >= 0; j -= 2) { if ((n ^ b) >= (j / 8)) break;
for (int k = n; k > 0; k >>= 1) { if (13 == (k & 11)) break;
x[(max((b & ~3), (min((k * 3 + k), (j >> 2)))))] = t;
}}}}
KERNEL k28(POINTER x, int n, int m) { int t = THREAD, b = BLOCK;
x[(max(m, ((int)(signed char)(b + 36))))] = t;
}
KERNEL k29(POINTER x, int n, int m) { int t = THREAD, b = BLOCK;
for (int i = 0; i != m; i++) {
x[(((i | 32) / m) & ~1)] = t;
}}
KERNEL k30(POINTER x, int n, int m) { int t = THREAD, b = BLOCK;
x[m] = t;
}
KERNEL k31(POINTER x, int n, int m) { int t = THREAD, b = BLOCK;
if ((unsigned)((t + 3) % m) < (unsigned)t) x[(b % m)] = t;
}
KERNEL k32(POINTER x, int n, int m) { int t = THREAD, b = BLOCK;
for (int i = n; i > 0; i >>= 1) { if ((i & ~1) < (t % m)) break;
x[(max(b, ((23 & ~99) % 4)))] = t;
}}
KERNEL k33(POINTER x, int n, int m) { int t = THREAD, b = BLOCK;
x[(((t < n ? t : 32) ^ 3) < ((t ^ 12) >> 0) ? ((t < n ? t : 32) ^ 3) : 4)] = t;
}
KERNEL k34(POINTER x, int n, int m) { int t = THREAD, b = BLOCK;
for (int i = (b - b); i < (b & 6); i += 1) { if ((max(i, i)) >= ((int)(signed char)i)) return;
for (int j = 1; j < (b ^ 100); j *= 2) {
x[j] = t;
}}}
KERNEL k35(POINTER x, int n, int m) { int t = THREAD, b = BLOCK;
for (int i = (b & 7); i >= 0; i -= 1) {
for (int j = 0; j != m; j++) {
x[((((int)((unsigned)i % 4u)) - (m + b)) & ~2)] = t;
}}}
KERNEL k36(POINTER x, int n, int m) { int t = THREAD, b = BLOCK;
for (int i = t; i <= n; i += 1) {
x[(((i - i) / m) / 32)] = t;
}}
KERNEL k37(POINTER x, int n, int m) { int t = THREAD, b = BLOCK;
x[((35 ^ 7) ^ ((t & 1) < (t % m) ? (t & 1) : 4))] = t;
}
KERNEL k38(POINTER x, int n, int m) { int t = THREAD, b = BLOCK;
for (int i = 0; i < m; i++, x += -3) {
x[(((m + i) / m) ^ 4)] = t;
}}
KERNEL k39(POINTER x, int n, int m) { int t = THREAD, b = BLOCK;
for (int i = 0; i < n; i++) { if (t >= (n % 32)) break;
for (int j = (max(i, t)); j < (t + m); j += 32) {
x[t] = t;
}}}
KERNEL k40(POINTER x, int n, int m) { int t = THREAD, b = BLOCK;
for (int i = (t % m); i >= 0; i -= 1) {
for (int j = 0; j < n; j++) { if ((j + t) >= ((int)((unsigned)j % 4u))) return;
if ((unsigned)(b & ~1) < (unsigned)(n * 7 + i)) x[((int)(unsigned char)(j ^ (i + 11)))] = t;
}}}
KERNEL k41(POINTER x, int n, int m) { int t = THREAD, b = BLOCK;
for (int i = 1; i < (t * 4 + 34); i *= 2) {
for (int j = 0; j != m; j++) {
x[(((m * n + t) & ~6) * n + 40)] = t;
}}}
KERNEL k42(POINTER x, int n, int m) { int t = THREAD, b = BLOCK;
for (int i = b; i < (n / 4); i += 3) {
for (int j = n; j > 0; j >>= 1) {
x[((int)(unsigned char)(22 < (t * n + j) ? 22 : 12))] = t;
}}}
KERNEL k43(POINTER x, int n, int m) { int t = THREAD, b = BLOCK;
if ((unsigned)(max((max(b, m)), (n ^ t))) < (unsigned)(t ^ 100)) x[((((int)(signed char)31) + n) >> 0)] = t;
}
KERNEL k44(POINTER x, int n, int m) { int t = THREAD, b = BLOCK;
x[(((b / 12) & ~6) ^ ((t * 12 + n) & ~7))] = t;
}
KERNEL k45(POINTER x, int n, int m) { int t = THREAD, b = BLOCK;
x[(t < m ? t : 4)] = t;
}
KERNEL k46(POINTER x, int n, int m) { int t = THREAD, b = BLOCK;
for (int i = 0; i < m; i++, x += t) {
for (int j = n; j > 0; j >>= 1) {
x[j] = t;
}}}
KERNEL k47(POINTER x, int n, int m) { int t = THREAD, b = BLOCK;
for (int i = t; i <= n; i += 1) {
for (int j = t; j <= n; j += 32) {
for (int k = n; k > 0; k >>= 1) {
x[((int)((unsigned)((k & 11) * n + (k & ~6)) % 3u))] = t;
}}}}
KERNEL k48(POINTER x, int n, int m) { int t = THREAD, b = BLOCK;
for (int i = (t - 23); i >= 0; i -= m) {
if ((unsigned)((i / m) % 2) < (unsigned)(t & 11)) x[(i + ((int)((unsigned)((int)(unsigned char)n) % 12u)))] = t;
}}
KERNEL k49(POINTER x, int n, int m) { int t = THREAD, b = BLOCK;
for (int i = 1; i < b; i *= 2) {
for (int j = n; j > 0; j >>= 1) { if (m >= (b + i)) return;
for (int k = 4; k < (b / 4); k += m) {
x[(((k + t) & ~31) ^ 32)] = t;
}}}}
KERNEL k50(POINTER x, int n, int m) { int t = THREAD, b = BLOCK;
for (int i = n; i > 0; i >>= 1) {
x[(max(((int)(signed char)(b & 2)), ((n ^ t) >> 4)))] = t;
}}
KERNEL k51(POINTER x, int n, int m) { int t = THREAD, b = BLOCK;
for (int i = t; i >= 0; i -= 1) { if ((n * 32 + t) >= m) continue;
for (int j = 0; j < n; j++) { if ((m % m) == t) return;
if ((unsigned)((n < n ? n : 100) ^ 32) < (unsigned)(i / m)) x[(((i - t) < ((int)(unsigned char)n) ? (i - t) : 100) - ((int)(signed char)((int)((unsigned)n % 12u))))] = t;
}}}
KERNEL k52(POINTER x, int n, int m) { int t = THREAD, b = BLOCK;
for (int i = t; i <= n; i += 1) {
if ((unsigned)((b & ~31) & ~2) < (unsigned)(i ^ 8)) x[(((int)(signed char)b) - (((int)((unsigned)i % 2u)) % m))] = t;
}}
KERNEL k53(POINTER x, int n, int m) { int t = THREAD, b = BLOCK;
for (int i = 0; i != m; i++) {
for (int j = 0; j != m; j++) {
for (int k = (m | 100); k < (min(b, j)); k += 1) {
x[(k + (((int)((unsigned)m % 3u)) & 6))] = t;
}}}}
KERNEL k54(POINTER x, int n, int m) { int t = THREAD, b = BLOCK;
for (int i = 1; i < (max(n, b)); i *= 2) {
for (int j = (i >> 2); j >= 0; j -= 1) {
for (int k = (j & 11); k < (n | 3); k += 32) { if ((t ^ 100) >= (n + k)) continue;
x[j] = t;
}}}}
KERNEL k55(POINTER x, int n, int m) { int t = THREAD, b = BLOCK;
for (int i = t; i >= 0; i -= 1) {
x[(i * n + ((i + n) & 7))] = t;
}}
KERNEL k56(POINTER x, int n, int m) { int t = THREAD, b = BLOCK;
for (int i = 0; i != m; i++) { if ((min(t, m)) == m) continue;
x[(((t / m) * n + (n & ~1)) * 100 + (t < (t >> 3) ? t : 3))] = t;
}}
KERNEL k57(POINTER x, int n, int m) { int t = THREAD, b = BLOCK;
x[((b - t) * 3 + ((b & 2) % m))] = t;
}
KERNEL k58(POINTER x, int n, int m) { int t = THREAD, b = BLOCK;
for (int i = n; i > 0; i >>= 1) {
if ((unsigned)((t + t) / m) < (unsigned)b) x[((((int)((unsigned)m % 3u)) % 2) * n + ((t + 6) * n + (i * n + m)))] = t;
}}
KERNEL k59(POINTER x, int n, int m) { int t = THREAD, b = BLOCK;
for (int i = 0; i < n; i++) { if ((min(i, t)) >= (b ^ i)) return;
x[(((i % m) ^ 2) | 100)] = t;
}}
