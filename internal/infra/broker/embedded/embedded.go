// Package embedded runs the NATS server of `swell up`.
package embedded

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/swell-io/swell/internal/infra/broker"
)

// A Server listens on a free loopback port, and admits only those who can read its folder.
type Server struct {
	server  *server.Server
	log     *logger
	dir     string
	address broker.Address
}

// Start runs a server with its streams in dir, which the caller must have locked.
func Start(dir string) (*Server, error) {
	token := rand.Text()
	s, err := server.NewServer(&server.Options{
		ServerName: "swell", Host: "127.0.0.1", Port: server.RANDOM_PORT, Authorization: token, NoSigs: true,
		JetStream: true, StoreDir: filepath.Join(dir, "nats"), MaxPayload: 8 << 20, DisableJetStreamBanner: true,
		// NATS would take its limit from the space that is free now, and keep it when more is freed. The log's
		// retention follows the disk instead.
		JetStreamMaxStore: 1 << 50,
	})
	if err != nil {
		return nil, fmt.Errorf("starting the embedded NATS: %w", err)
	}
	log := &logger{}
	s.SetLogger(log, false, false)
	s.Start() // It returns once the streams are recovered.
	e := &Server{server: s, log: log, dir: dir}
	if fatal := log.fatal.Load(); fatal != nil {
		err = cmp.Or(writeError(*fatal), errors.New(*fatal))
	} else if !s.ReadyForConnections(time.Minute) {
		err = errors.New("it does not listen")
	} else {
		e.address = broker.Address{URL: s.ClientURL(), Token: token}
		err = errors.Join(e.write(broker.TokenFile, token), e.write(broker.URLFile, s.ClientURL()))
	}
	if err != nil {
		e.Close()
		return nil, fmt.Errorf("starting the embedded NATS: %w", err)
	}
	return e, nil
}

// write removes any old file first, since os.WriteFile would keep that file's mode.
func (e *Server) write(name, text string) error {
	path := filepath.Join(e.dir, name)
	if err := os.RemoveAll(path); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text+"\n"), 0o600)
}

// Err returns an error once the server has failed to write to its disk. It then leaves the stream unwritable or turns
// JetStream off, and only a new server in its place helps.
func (e *Server) Err() error {
	if failed := e.log.failed.Load(); failed != nil {
		return *failed
	}
	if !e.server.JetStreamEnabled() {
		return fmt.Errorf("%w: it has turned JetStream off", broker.ErrCannotWrite)
	}
	return nil
}

// writeError returns the error that a line of the server's log reports, if that is a failed write. The log is the only
// place where the server tells of all of them: its health check misses a failure that no message has met yet.
func writeError(line string) error {
	for _, errno := range []syscall.Errno{syscall.ENOSPC, syscall.EDQUOT} {
		if strings.Contains(line, errno.Error()) {
			return fmt.Errorf("%w: %w", broker.ErrCannotWrite, errno)
		}
	}
	if strings.Contains(strings.ToLower(line), "critical write error") {
		return fmt.Errorf("%w: %s", broker.ErrCannotWrite, line)
	}
	return nil
}

// Dial connects within the process.
func (e *Server) Dial(name string) (*nats.Conn, error) {
	return broker.Dial(e.address, name, nats.InProcessServer(e.server))
}

// Close stops the server, with its streams on disk.
func (e *Server) Close() {
	_ = os.Remove(filepath.Join(e.dir, broker.URLFile)) // If it stays, commands only give a vaguer error.
	e.server.Shutdown()
	e.server.WaitForShutdown()
}

// logger passes on the server's warnings, and keeps why it could not start or write.
type logger struct {
	fatal  atomic.Pointer[string]
	failed atomic.Pointer[error]
}

func (l *logger) report(level slog.Level, line string) {
	slog.Log(context.Background(), level, "embedded NATS", "detail", line)
	if err := writeError(line); err != nil {
		l.failed.CompareAndSwap(nil, &err)
	}
}

func (*logger) Noticef(format string, v ...any) {
	slog.Debug("embedded NATS", "detail", fmt.Sprintf(format, v...))
}

func (l *logger) Warnf(format string, v ...any) { l.report(slog.LevelWarn, fmt.Sprintf(format, v...)) }
func (l *logger) Errorf(format string, v ...any) {
	l.report(slog.LevelError, fmt.Sprintf(format, v...))
}
func (l *logger) Fatalf(format string, v ...any) { l.fatal.Store(new(fmt.Sprintf(format, v...))) }
func (*logger) Debugf(string, ...any)            {}
func (*logger) Tracef(string, ...any)            {}
