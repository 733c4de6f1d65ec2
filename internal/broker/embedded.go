package broker

import (
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

// An Embedded server listens on a free loopback port, and admits only those who can read its folder.
type Embedded struct {
	server  *server.Server
	dir     string
	address Address
}

// Embed starts a server with its streams in dir, which the caller must hold alone.
func Embed(dir string) (*Embedded, error) {
	token := rand.Text()
	s, err := server.NewServer(&server.Options{
		ServerName: "swell", Host: "127.0.0.1", Port: server.RANDOM_PORT, Authorization: token, NoSigs: true,
		JetStream: true, StoreDir: filepath.Join(dir, "nats"), MaxPayload: 8 << 20, DisableJetStreamBanner: true,
	})
	if err != nil {
		return nil, fmt.Errorf("starting the embedded NATS: %w", err)
	}
	log := &logger{}
	s.SetLogger(log, false, false)
	s.Start() // It returns once the streams are recovered.
	e := &Embedded{server: s, dir: dir}
	if fatal := log.fatal.Load(); fatal != nil {
		err = errors.New(*fatal)
	} else if !s.ReadyForConnections(time.Minute) {
		err = errors.New("it does not listen")
	} else {
		e.address = Address{URL: s.ClientURL(), Token: token}
		err = errors.Join(e.write(tokenFile, token), e.write(urlFile, s.ClientURL()))
	}
	if err != nil {
		e.Close()
		return nil, fmt.Errorf("starting the embedded NATS: %w", err)
	}
	return e, nil
}

// write makes the file anew, so that it has this mode whatever was there.
func (e *Embedded) write(name, text string) error {
	path := filepath.Join(e.dir, name)
	if err := os.RemoveAll(path); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text+"\n"), 0o600)
}

// Dial connects within the process.
func (e *Embedded) Dial(name string) (*nats.Conn, error) {
	return Dial(e.address, name, nats.InProcessServer(e.server))
}

// Close stops the server, with its streams on disk.
func (e *Embedded) Close() {
	_ = os.Remove(filepath.Join(e.dir, urlFile)) // One that stays only makes a command's error less plain.
	e.server.Shutdown()
	e.server.WaitForShutdown()
}

// logger passes on the server's warnings, and keeps why it could not start.
type logger struct{ fatal atomic.Pointer[string] }

func (*logger) Noticef(format string, v ...any) {
	slog.Debug("embedded NATS", "detail", fmt.Sprintf(format, v...))
}

func (*logger) Warnf(format string, v ...any) {
	slog.Warn("embedded NATS", "detail", fmt.Sprintf(format, v...))
}

func (*logger) Errorf(format string, v ...any) {
	slog.Error("embedded NATS", "detail", fmt.Sprintf(format, v...))
}

func (l *logger) Fatalf(format string, v ...any) { l.fatal.Store(new(fmt.Sprintf(format, v...))) }
func (*logger) Debugf(string, ...any)            {}
func (*logger) Tracef(string, ...any)            {}
