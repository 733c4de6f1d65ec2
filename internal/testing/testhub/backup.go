package testhub

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
)

// A Backup is etcd's data folder at one moment. It can be restored any number of times, into the hub that it is of.
type Backup struct {
	files map[string]backupFile // By path within the folder.
}

// A backupFile leaves out the zeros at a file's end, since etcd allocates its log in steps of 64 MB.
type backupFile struct {
	content []byte
	size    int64
}

// Backup copies etcd's data, while the hub goes on serving.
func (h *Hub) Backup() (*Backup, error) {
	// At its start etcd needs a database that is no older than its Raft snapshots, and a log that is no older than the
	// database. That gives the order.
	b := &Backup{files: map[string]backupFile{}}
	if err := b.copy(h.etcd.DataDir, "member/snap/*.snap"); err != nil {
		return nil, err
	}
	database, err := h.etcdDatabase()
	if err != nil {
		return nil, err
	}
	b.add("member/snap/db", database)
	return b, b.copy(h.etcd.DataDir, "member/wal/*.wal")
}

// Restore takes etcd back to a backup, with its revisions, so the hub gives out resourceVersions a second time.
// The API server keeps its address and credentials. It is restarted, and so are the controllers that run, which
// may still be starting when Restore returns.
func (h *Hub) Restore(b *Backup) error {
	return h.restoreBackup(b, func() error { return nil })
}

// RestoreBumped is Restore with the effect of etcdutl's --bump-revision and --mark-compacted: the revision goes on
// above every earlier one, and no watch can resume.
func (h *Hub) RestoreBumped(b *Backup) error {
	ctx := context.Background()
	const margin = 100 // For the writes until the API server has stopped.
	before, err := h.raiseRevision(ctx, 0)
	if err != nil {
		return err
	}
	return h.restoreBackup(b, func() error {
		revision, err := h.raiseRevision(ctx, before+margin)
		if err != nil {
			return err
		}
		_, err = h.callEtcd(ctx, "kv/compaction", etcdRequest{Revision: revision})
		return err
	})
}

// restoreBackup calls prepare while the restored etcd runs and the API server does not.
func (h *Hub) restoreBackup(b *Backup, prepare func() error) error {
	var stopped []*client
	for _, c := range h.clients {
		if c.alive.Err() == nil {
			c.stop()
			stopped = append(stopped, c)
		}
	}
	replace := func() error { return b.write(h.etcd.DataDir) }
	steps := []func() error{
		h.server.Stop, h.etcd.Stop, replace, persistently(h.etcd.Start), prepare, persistently(h.server.Start),
		h.awaitReady,
	}
	for _, c := range stopped {
		steps = append(steps, c.start)
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return fmt.Errorf("restoring the hub: %w%s%s",
				err, h.programs["etcd"].logTail(), h.programs["kube-apiserver"].logTail())
		}
	}
	return nil
}

// persistently tries a start three times, since a server's port is free for anyone to take while it is down.
func persistently(start func() error) func() error {
	return func() error {
		return retry.OnError(wait.Backoff{Duration: time.Second, Steps: 3}, func(error) bool { return true }, start)
	}
}

// raiseRevision writes at least once, and until etcd has reached a revision. It returns the one reached.
func (h *Hub) raiseRevision(ctx context.Context, least int64) (int64, error) {
	for {
		body, err := h.callEtcd(ctx, "kv/put", padding)
		if err != nil {
			return 0, err
		}
		var reply Snapshot
		err = json.Unmarshal(body, &reply)
		if err != nil || reply.Header.Revision >= least {
			return reply.Header.Revision, err
		}
	}
}

// etcdDatabase returns what `etcdctl snapshot save` saves, without the checksum at its end.
func (h *Hub) etcdDatabase() ([]byte, error) {
	stream, err := h.callEtcd(context.Background(), "maintenance/snapshot", etcdRequest{})
	if err != nil {
		return nil, err
	}
	var saved []byte
	for messages := json.NewDecoder(bytes.NewReader(stream)); messages.More(); {
		var message struct{ Result struct{ Blob []byte } }
		if err := messages.Decode(&message); err != nil {
			return nil, err
		}
		saved = append(saved, message.Result.Blob...)
	}
	database := saved[:max(0, len(saved)-sha256.Size)]
	sum := sha256.Sum256(database)
	if !bytes.HasSuffix(saved, sum[:]) {
		return nil, errors.New("etcd's snapshot is incomplete")
	}
	return database, nil
}

func (b *Backup) add(path string, content []byte) {
	b.files[path] = backupFile{content: bytes.Clone(bytes.TrimRight(content, "\x00")), size: int64(len(content))}
}

// copy adds the files of dir that match a pattern.
func (b *Backup) copy(dir, pattern string) error {
	paths, err := filepath.Glob(filepath.Join(dir, pattern))
	if err != nil {
		return err
	}
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		b.add(filepath.Join(filepath.Dir(pattern), filepath.Base(path)), content)
	}
	return nil
}

// write replaces a data folder with the backup.
func (b *Backup) write(dir string) error {
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	for name, file := range b.files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(path, file.content, 0o600); err != nil {
			return err
		}
		if err := os.Truncate(path, file.size); err != nil {
			return err
		}
	}
	return nil
}
