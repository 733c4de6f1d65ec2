package main

import (
	"archive/tar"
	"context"
	"crypto/x509"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"

	"github.com/swell-io/swell/integration/rig"
	"github.com/swell-io/swell/internal/testing/testhub"
)

// A container runs programs in an unpacked image: as its user, with its variables, and on a root that is read-only but
// for /data. It has no /proc, /dev or /tmp, and shares the host's network.
type container struct {
	t      *testing.T
	root   string
	config v1.Config
}

func unpack(t *testing.T, image v1.Image) container {
	t.Helper()
	file, err := image.ConfigFile()
	rig.Must(t, err)
	c := container{t, filepath.Join(t.TempDir(), "root"), file.Config}
	walk(t, image, func(header *tar.Header, content []byte) {
		path := filepath.Join(c.root, header.Name)
		if header.Typeflag == tar.TypeDir {
			rig.Must(t, os.MkdirAll(path, 0o755))
		} else {
			rig.Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
			rig.Must(t, os.WriteFile(path, content, 0o600))
		}
		rig.Must(t, os.Chmod(path, header.FileInfo().Mode()))
		if os.Getuid() == 0 {
			rig.Must(t, os.Chown(path, header.Uid, header.Gid))
		}
	})
	rig.Must(t, os.Chmod(c.root, 0o755))
	return c
}

func (c container) start(program string, args ...string) *rig.Process {
	c.t.Helper()
	uid, gid, _ := strings.Cut(c.config.User, ":")
	namespaces, become := "-m", "--setuid="+uid+" --setgid="+gid
	if os.Getuid() != 0 {
		// Be root in one user namespace, to mount, and the image's user in a second.
		namespaces, become = "-Urm", "--map-user="+uid+" --map-group="+gid
	}
	script := fmt.Sprintf(`mount --bind "$0" "$0" && mount --bind "$0/data" "$0/data" && mount -o remount,bind,ro "$0" &&
		exec env -i %s "$(command -v unshare)" --root="$0" %s "$@"`, strings.Join(c.config.Env, " "), become)
	return rig.Shell(c.t, program, fmt.Sprintf("unshare %s sh -c '%s' '%s' %s %s",
		namespaces, script, c.root, program, strings.Join(args, " ")))
}

func (c container) run(status int, want, program string, args ...string) {
	c.t.Helper()
	p := c.start(program, args...)
	if got := p.Wait(); got != status || !strings.Contains(p.Output(), want) {
		c.t.Fatalf("%s %v: status %d, want %d and %q", program, args, got, status, want)
	}
}

// kubeconfigWithToken is an administrator's. A console without TLS cannot see a client certificate.
func kubeconfigWithToken(t *testing.T, hub *rig.Hub) []byte {
	t.Helper()
	var token string
	for _, command := range []string{
		"serviceaccount admin", "clusterrolebinding image --clusterrole cluster-admin --serviceaccount default:admin",
		"token admin",
	} {
		var err error
		token, err = hub.Kubectl(strings.Fields("create -n default " + command)...)
		rig.Must(t, err)
	}
	config, err := clientcmd.LoadFromFile(hub.Kubeconfig)
	rig.Must(t, err)
	for name := range config.AuthInfos {
		config.AuthInfos[name] = &clientcmdapi.AuthInfo{Token: strings.TrimSpace(token)}
	}
	text, err := clientcmd.Write(*config)
	rig.Must(t, err)
	return text
}

// The image holds the programs that the other tests have built, since compiling them again would take minutes.
func TestProgramsRunAsNonRootOnAReadOnlyRoot(t *testing.T) {
	j := smallJob(t)
	j.platforms = []string{"linux/" + runtime.GOARCH}
	j.compile = func(context.Context, string) (string, error) { return filepath.Dir(rig.Program(t, "swell")), nil }
	_, err := j.run(t.Context())
	rig.Must(t, err)
	c := unpack(t, readImage(t, j.out))
	rig.Must(t, rig.Want("the user", c.config.User, "65532:65532"))
	for _, program := range programs(t) {
		c.run(0, program+" ", program, "version")
	}
	roots, err := cert.CertsFromFile(filepath.Join(c.root, "etc/ssl/certs/ca-certificates.crt"))
	rig.Must(t, err)
	isKnown := func(root *x509.Certificate) bool { return root.Subject.CommonName == "ISRG Root X1" }
	rig.Must(t, rig.Want("there is a Let's Encrypt root", slices.ContainsFunc(roots, isKnown), true))

	hub := rig.Wrap(t, testhub.Start(t))
	kubeconfig, err := os.ReadFile(hub.Kubeconfig)
	rig.Must(t, err)
	rig.Must(t, os.WriteFile(filepath.Join(c.root, "etc/hub"), kubeconfig, 0o644))
	const atHub = "--kubeconfig=/etc/hub"
	swell := c.config.Entrypoint[0]
	c.run(0, "created", swell, "install", atHub)
	c.run(1, "read-only file system", swell, "up", atHub, "--data-dir=/etc/swell")
	bind := func(namespace string) {
		hub.Create(rig.Namespace(namespace), rig.Deployment(namespace, "web"), rig.Policy(namespace, "all"))
		hub.Await(rig.Bindings, namespace+"/web-deployment", rig.Holder, "all")
	}

	t.Log("swell up keeps its data in /data, where the commands find it")
	console := rig.FreeAddress(t)
	up := c.start(swell, "up", atHub, "--console-address="+console)
	bind("one")
	c.run(0, "one/web is bound", swell, "why", "deploy/web", "-n", "one")
	if status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", up.PID())); os.Getuid() == 0 {
		rig.Must(t, err)
		rig.Must(t, rig.Want("it runs as the user", strings.Contains(string(status), "Uid:\t65532\t65532"), true))
	}
	t.Log("an export through the console has somewhere to keep its temporary file")
	rig.Must(t, os.WriteFile(filepath.Join(c.root, "etc/user"), kubeconfigWithToken(t, hub), 0o644))
	c.run(0, "Exported", swell, "export", "--server=http://"+console, "--kubeconfig=/etc/user", "-o", "/data/log.zip")
	up.Stop()

	t.Log("the separate services become ready")
	nats := "--nats-url=" + rig.StartNATS(t, 1).URL
	services := []*rig.Process{
		c.start("swell-bridge", nats, atHub, "--deliver"), c.start("swell-matcher", nats, "--data-dir=/data/matcher"),
		c.start("swell-binder", nats, atHub), c.start("swell-courier", nats, atHub),
	}
	bind("two")
	for _, p := range services {
		p.AwaitReady()
	}
}
