package tunnel

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"testing"
)

func newKey(t *testing.T) *Key {
	t.Helper()
	key, err := NewKey()
	if err != nil {
		t.Fatal(err)
	}
	return key
}

// pair returns the two sides of a tunnel. Tamper may change each of the agent's packets, or drop it by returning nil.
func pair(t *testing.T, tamper func(Packet, []byte) []byte) (agent, hub *Conn) {
	t.Helper()
	agent = New(t.Context(), 1, func(p Packet) error {
		if message := tamper(p, p.Encode()); message != nil {
			hub.Deliver(Decode(message))
		}
		return nil
	})
	hub = New(t.Context(), 1, func(p Packet) error {
		agent.Deliver(Decode(p.Encode()))
		return nil
	})
	return agent, hub
}

func untouched(_ Packet, message []byte) []byte { return message }

func TestSealedStream(t *testing.T) {
	agentKey, hubKey, stranger := newKey(t), newKey(t), newKey(t)
	secret := []byte(rand.Text())
	text := bytes.Repeat(secret, 3*window*MaxPacket/len(secret))
	for name, c := range map[string]struct {
		agent, hub *Key
		tamper     func(Packet, []byte) []byte
		// want is the error of the hub's side or, where only the agent can tell, of the agent's.
		want string
	}{
		"more than a window arrives whole, and nothing in clear": {agentKey, hubKey, func(_ Packet, message []byte) []byte {
			if bytes.Contains(message, secret) {
				return nil
			}
			return message
		}, ""},
		"another agent": {stranger, hubKey, untouched, ErrWrongKey.Error()},
		"another hub":   {agentKey, stranger, untouched, ErrWrongKey.Error()},
		"a lost packet": {agentKey, hubKey, func(p Packet, message []byte) []byte {
			if p.Kind == Data && p.Seq == 9 {
				return nil
			}
			return message
		}, ErrLost.Error()},
		"a changed bit": {agentKey, hubKey, func(p Packet, message []byte) []byte {
			if p.Kind == Data && p.Seq == 9 {
				message[100] ^= 1
			}
			return message
		}, "bad record MAC"},
	} {
		t.Run(name, func(t *testing.T) {
			agent, hub := pair(t, c.tamper)
			sent := make(chan error, 1)
			go func() {
				sealed, err := agent.SealAsAgent(c.agent, hubKey.Public)
				if err == nil {
					_, err = sealed.Write(text)
				}
				sent <- err
			}()
			got := make([]byte, len(text))
			sealed, err := hub.SealAsHub(c.hub, agentKey.Public)
			if err == nil {
				_, err = io.ReadFull(sealed, got)
			}
			hub.End(err)
			switch err = errors.Join(err, <-sent); {
			case c.want == "" && (err != nil || !bytes.Equal(got, text)):
				t.Errorf("the text has not arrived: %v", err)
			case c.want != "" && (err == nil || !bytes.Contains([]byte(err.Error()), []byte(c.want))):
				t.Errorf("got %v, want %s", err, c.want)
			}
		})
	}
}

func TestASenderThatIgnoresTheWindowIsCutOff(t *testing.T) {
	_, hub := pair(t, untouched)
	for seq := range uint32(window + 1) {
		if err := hub.Context().Err(); err != nil {
			t.Fatalf("it has ended after %d packets", seq)
		}
		hub.Deliver(Packet{Kind: Data, ID: 1, Seq: seq, Payload: []byte("x")})
	}
	if read, err := io.ReadAll(hub); len(read) != window || !errors.Is(err, ErrOverrun) {
		t.Errorf("got %d bytes and %v", len(read), err)
	}
}
