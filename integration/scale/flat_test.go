package scale

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func (t topic) compare(b *testing.B, f *fleet, p *partition) {
	b.Helper()
	questions := t.questions(f)
	for _, m := range methods {
		b.Run(m.name, func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				// The matcher commits several times a second, which shows its iterators what was compacted.
				if i%(10*subjects) == 0 {
					check(b, p.commit())
				}
				m.ask(b, f, p, questions[i%subjects])
			}
		})
	}
}

func (t topic) benchmark(b *testing.B) {
	b.Helper()
	eachFleet(b, func(b *testing.B, f *fleet) {
		b.Helper()
		t.compare(b, f, openCopy(b, f.dir))
	})
}

func BenchmarkPolicySelects(b *testing.B)       { topic(policySelects).benchmark(b) }
func BenchmarkTemplateFindsPolicy(b *testing.B) { topic(templateFindsPolicy).benchmark(b) }
func BenchmarkBindingsOfPolicy(b *testing.B)    { topic(bindingsOfPolicy).benchmark(b) }
func BenchmarkLabelQuery(b *testing.B)          { topic(labelQuery).benchmark(b) }
func BenchmarkConfigMapChanges(b *testing.B)    { topic(configMapChanges).benchmark(b) }

func BenchmarkPolicySelectsAfterChurn(b *testing.B) {
	eachFleet(b, func(b *testing.B, f *fleet) {
		b.Helper()
		p, n := openCopy(b, f.dir), perNamespace
		if *churnAll {
			n = f.size
		}
		churn(p, n)
		check(b, p.commit())
		topic(policySelects).compare(b, f, p)
	})
}

// BenchmarkSecondCore lets two partitions match at once, on one core and then on two.
func BenchmarkSecondCore(b *testing.B) {
	eachFleet(b, func(b *testing.B, f *fleet) {
		b.Helper()
		partitions, questions := []*partition{openCopy(b, f.dir), openCopy(b, f.dir)}, topic(policySelects).questions(f)
		for _, m := range methods {
			b.Run(m.name, func(b *testing.B) {
				var one, two time.Duration
				round := func(cores int) time.Duration {
					return perAnswer(cores, partitions, func(p *partition, i int) {
						if q := questions[i%subjects]; m.answer(f, p, q) != q.want {
							b.Error("a wrong answer")
						}
					})
				}
				for b.Loop() {
					one, two = one+round(1), two+round(2)
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(float64(b.N)/one.Seconds(), "one-core-policies/s")
				b.ReportMetric(float64(b.N)/two.Seconds(), "two-core-policies/s")
			})
		}
	})
}

// perAnswer keeps every partition asking for a while, and returns the time between answers.
func perAnswer(cores int, partitions []*partition, ask func(*partition, int)) time.Duration {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
	var wg sync.WaitGroup
	var answers atomic.Int64
	began := time.Now()
	for _, p := range partitions {
		wg.Go(func() {
			i := 0
			for ; i == 0 || time.Since(began) < time.Second/4; i++ {
				ask(p, i)
			}
			answers.Add(int64(i))
		})
	}
	wg.Wait()
	return time.Since(began) / time.Duration(answers.Load())
}

// BenchmarkMemory reports the heap that the core and Pebble held while the fleet was built and read.
func BenchmarkMemory(b *testing.B) {
	eachFleet(b, func(b *testing.B, f *fleet) {
		b.Helper()
		if f.peak < 4<<20 {
			b.Skip("Pebble's memory is outside Go's heap: set CGO_ENABLED=0")
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(float64(f.peak)/(1<<20), "MiB")
	})
}
