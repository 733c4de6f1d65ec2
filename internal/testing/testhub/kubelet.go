package testhub

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// A Kubelet serves containers' logs to the API server, on loopback, as the kubelets of all its nodes would.
// A container is named by the path NAMESPACE/POD/CONTAINER, and its log has what Write was given.
type Kubelet struct {
	mu   sync.Mutex
	logs map[string]*containerLog
	// changed is closed and replaced by each change.
	changed chan struct{}
	streams int
}

type containerLog struct {
	now, previous *containerRun
}

type containerRun struct {
	lines []logLine
	ended bool
}

type logLine struct {
	at   time.Time
	text string
}

// StartKubelet makes the pods' logs readable on the nodes that exist now, until the hub ends.
func (h *Hub) StartKubelet() (*Kubelet, error) {
	k := &Kubelet{logs: map[string]*containerLog{}, changed: make(chan struct{})}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /containerLogs/{container...}", k.serveLog)
	server := httptest.NewUnstartedServer(mux)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	h.undo = append(h.undo, server.Config.Close)

	ctx, address := context.Background(), server.Listener.Addr().(*net.TCPAddr)
	patch := fmt.Appendf(nil, `{"status": {"addresses": [{"type": "InternalIP", "address": "%s"}],
		"daemonEndpoints": {"kubeletEndpoint": {"Port": %d}}}}`, address.IP, address.Port)
	nodes, err := h.coreResource("nodes").List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	for _, node := range nodes.Items {
		_, err := h.coreResource("nodes").
			Patch(ctx, node.GetName(), types.MergePatchType, patch, metav1.PatchOptions{}, "status")
		if err != nil {
			return nil, err
		}
	}
	return k, nil
}

// Write adds lines to a container's log.
func (k *Kubelet) Write(container string, lines ...string) {
	k.WriteAt(container, time.Now(), lines...)
}

// WriteAt is Write for lines of another time, each a nanosecond after the last.
func (k *Kubelet) WriteAt(container string, at time.Time, lines ...string) {
	k.change(container, func(l *containerLog) {
		for i, text := range lines {
			l.now.lines = append(l.now.lines, logLine{at.Add(time.Duration(i)), text})
		}
	})
}

// Restart ends a container's run, which becomes the previous one. The pod's status is left to the caller.
func (k *Kubelet) Restart(container string) {
	k.change(container, func(l *containerLog) {
		l.now.ended = true
		l.now, l.previous = &containerRun{}, l.now
	})
}

// Streams returns how many logs are being read.
func (k *Kubelet) Streams() int {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.streams
}

func (k *Kubelet) change(container string, edit func(*containerLog)) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.logs[container] == nil {
		k.logs[container] = &containerLog{now: &containerRun{}, previous: &containerRun{}}
	}
	edit(k.logs[container])
	close(k.changed)
	k.changed = make(chan struct{})
}

func (k *Kubelet) serveLog(w http.ResponseWriter, r *http.Request) {
	container, q := r.PathValue("container"), r.URL.Query()
	since, _ := time.Parse(time.RFC3339, q.Get("sinceTime"))
	if seconds, err := strconv.Atoi(q.Get("sinceSeconds")); err == nil {
		since = time.Now().Add(-time.Duration(seconds) * time.Second)
	}
	var run *containerRun
	next := 0
	k.change(container, func(l *containerLog) {
		run = l.now
		if q.Get("previous") == "true" {
			run = l.previous
		}
		if tail, err := strconv.Atoi(q.Get("tailLines")); err == nil {
			next = max(0, len(run.lines)-tail)
		}
		k.streams++
	})
	defer k.change(container, func(*containerLog) { k.streams-- })
	for {
		k.mu.Lock()
		lines, ended, changed := slices.Clone(run.lines[next:]), run.ended, k.changed
		k.mu.Unlock()
		next += len(lines)
		for _, line := range lines {
			if q.Get("timestamps") == "true" {
				line.text = line.at.UTC().Format("2006-01-02T15:04:05.000000000Z ") + line.text
			}
			if !line.at.Before(since) {
				fmt.Fprintln(w, line.text)
			}
		}
		if http.NewResponseController(w).Flush() != nil || ended || q.Get("follow") != "true" {
			return
		}
		select {
		case <-changed:
		case <-r.Context().Done():
			return
		}
	}
}
