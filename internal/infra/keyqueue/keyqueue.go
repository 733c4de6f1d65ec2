// Package keyqueue runs jobs in parallel, but never two for one key at once.
//
// Each job runs in a pool, which has a fixed number of workers. A free worker prefers urgent jobs to bulk ones, and
// then the group with the fewest jobs running, so that a group whose jobs hang or pile up cannot starve the others. A
// key's newer job replaces one that has not started.
//
//	A key is             Add                       A worker is free  Its job returns
//	idle                 waiting
//	waiting              replaces the job          running
//	running              running and waiting                         idle
//	running and waiting  replaces the waiting job                    waiting
package keyqueue

import (
	"slices"
	"sync"
)

// A Job is some work for one key.
type Job[K comparable] struct {
	Key   K
	Pool  *Pool[K]
	Group string
	Bulk  bool
	Run   func()
}

// A Pool belongs to one Queue.
type Pool[K comparable] struct {
	workers, running int
	groups           []*group[K] // The one served longest ago comes first.
}

// NewPool returns a pool that runs that many jobs at once.
func NewPool[K comparable](workers int) *Pool[K] { return &Pool[K]{workers: workers} }

type group[K comparable] struct {
	name    string
	running int
	lanes   [2][]*Job[K] // Urgent, then bulk. They may hold jobs that were replaced.
}

// A Queue is safe for concurrent use. The zero Queue is ready.
type Queue[K comparable] struct {
	mu      sync.Mutex
	waiting map[K]*Job[K]
	running map[K]bool
	closed  bool
	workers sync.WaitGroup
}

// Add runs a job when its turn comes. After Close it does nothing.
func (q *Queue[K]) Add(job Job[K]) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed {
		return
	}
	if q.waiting == nil {
		q.waiting, q.running = map[K]*Job[K]{}, map[K]bool{}
	}
	// A job that replaces one in the same lane keeps its place, or a busy key might never get a turn.
	old := q.waiting[job.Key]
	if old != nil && old.Pool == job.Pool && old.Group == job.Group && old.Bulk == job.Bulk {
		old.Run = job.Run
		return
	}
	q.waiting[job.Key] = &job
	if !q.running[job.Key] {
		q.enqueue(&job)
	}
}

func (q *Queue[K]) enqueue(job *Job[K]) {
	p := job.Pool
	i := slices.IndexFunc(p.groups, func(g *group[K]) bool { return g.name == job.Group })
	if i < 0 {
		i, p.groups = 0, slices.Insert(p.groups, 0, &group[K]{name: job.Group})
	}
	lane := &p.groups[i].lanes[0]
	if job.Bulk {
		lane = &p.groups[i].lanes[1]
	}
	*lane = append(*lane, job)
	if p.running < p.workers {
		p.running++
		q.workers.Go(func() { q.work(p) })
	}
}

func (q *Queue[K]) work(p *Pool[K]) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for job, g := q.next(p); job != nil; job, g = q.next(p) {
		delete(q.waiting, job.Key)
		q.running[job.Key] = true
		g.running++
		q.mu.Unlock()
		job.Run()
		q.mu.Lock()
		g.running--
		delete(q.running, job.Key)
		if newer := q.waiting[job.Key]; newer != nil {
			q.enqueue(newer)
		}
	}
	p.running--
}

func (q *Queue[K]) next(p *Pool[K]) (*Job[K], *group[K]) {
	for lane := range 2 {
		best := -1
		for i, g := range p.groups {
			jobs := g.lanes[lane]
			for len(jobs) > 0 && q.waiting[jobs[0].Key] != jobs[0] {
				jobs[0], jobs = nil, jobs[1:]
			}
			g.lanes[lane] = jobs
			if len(jobs) > 0 && (best < 0 || g.running < p.groups[best].running) {
				best = i
			}
		}
		if best >= 0 {
			g := p.groups[best]
			p.groups = append(slices.Delete(p.groups, best, best+1), g)
			return g.lanes[lane][0], g // It leaves the lane once it is no longer waiting.
		}
	}
	return nil, nil
}

// Len returns the number of jobs that have not started, and of those that run.
func (q *Queue[K]) Len() (waiting, running int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.waiting), len(q.running)
}

// Close starts no more jobs, waits for those that run, and returns the rest.
func (q *Queue[K]) Close() []Job[K] {
	q.mu.Lock()
	var rest []Job[K]
	for _, job := range q.waiting {
		rest = append(rest, *job)
	}
	q.closed, q.waiting = true, nil
	q.mu.Unlock()
	q.workers.Wait()
	return rest
}
