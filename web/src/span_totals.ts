// What a site did in a stretch of the run, from its bursts, and how the heap changed meanwhile.
import type { Sample, Site } from "./api";
import type { Span } from "./state";

const US = 1e6;

/** A burst that crosses an end of the stretch counts in proportion, which is not `exact`. */
export function totalsWithin(site: Site, [from, to]: Span) {
  const totals = { calls: 0, ms: 0, exact: !site.estimated };
  for (const [begin, end, busy, calls] of site.bursts) {
    if (calls === 0 || end < from * US || begin > to * US) continue;
    const within = Math.min(end, to * US) - Math.max(begin, from * US);
    const share = end > begin ? within / (end - begin) : 1;
    totals.calls += calls === 1 ? 1 : calls * share;
    totals.ms += (busy * share) / 1000;
    totals.exact &&= share === 1 || calls === 1;
  }
  return totals;
}

/** The heap's change over those gaps between the samples in which the site ran; null for none. */
export function growthMeanwhile(site: Site, samples: Sample[]): number | null {
  const bursts = [...site.bursts].sort((a, b) => a[0] - b[0]);
  let growth: number | null = null;
  let [next, lastEnd] = [0, -Infinity];
  for (const [index, sample] of samples.entries()) {
    for (let burst; (burst = bursts[next]) && burst[0] < sample.seconds * US; next++) {
      lastEnd = Math.max(lastEnd, burst[1]);
    }
    const before = samples[index - 1];
    if (before && lastEnd > before.seconds * US) {
      growth = (growth ?? 0) + (sample.allocated ?? 0) - (before.allocated ?? 0);
    }
  }
  return growth;
}
