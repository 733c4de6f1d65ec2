package console

import (
	"path/filepath"
	"regexp"
	"strings"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/swell-io/swell/integration/rig"
)

func (w *world) administratorBrowses() {
	b := newBrowser(w.t)
	b.signIn(w.url, "nonsense")
	b.sees("#problem", "The hub does not accept the credentials")
	b.check("sign-in")
	b.signIn(w.url+"/?namespace=shop", w.admin)
	b.sees("#urgent", "Needs a person", "swell rollout abort deployment.apps/web -n shop", "ImagePullBackOff")
	b.sees("#rows", "east west", "shop/catalog ✓ healthy ✓ 3/3 ✓ 3/3")
	b.check("fleet")

	b.fromTheFleetToTheCause()
	b.intoThePast()
	w.browseTheFleet(b)

	b.follow("header", "Members")
	b.sees("#rows", "east ✓ healthy ready", "west ✓ healthy ready")
	b.check("members")
	b.follow("#rows", "west")
	b.sees("main", "Cluster west", "bindings name it")
	b.check("member")
	b.follow("main", "What is in it")
	b.sees("#rows", "shop/catalog", "ConfigMap shop/settings")
	b.lacks("#rows", "basket")

	b.follow("header", "Policies")
	b.sees("#rows", "shop/storefront ✓ healthy 10 4", "payroll/zebra-policy", "OverridePolicy shop/regions")
	b.check("policies")
	b.follow("#rows", "everything-else")
	b.sees("main", "Holds 2", "Passes over", "lost to PropagationPolicy shop/storefront")
	b.check("policy")

	b.follow("header", "Timeline")
	b.fill("[name=namespace]:not([type=hidden])", "shop")
	b.press(kb.Enter)
	b.sees("h1", "namespace shop")
	b.sees("#entries", "Deployment shop/web changed", `"web:1.4" → "missing"`, "in east ✓ done", hostile)
	b.check("timeline")

	b.follow("header", "Engine")
	b.sees("#engine", "global ✓ ready", "Work for members", "Reaches back to")
	b.check("engine")

	b.plans()
	b.follow("header", "Theme")
	b.do(chromedp.Navigate(w.url + "/logs/shop/deploy/mailer"))
	b.sees("#log", "panic: no such host "+hostile)
	b.await("getComputedStyle(document.body).backgroundColor", "rgb(15, 20, 27)")
	b.check("logs-dark")
	b.do(chromedp.Navigate(w.url + "/objects/shop/deploy/web"))
	b.sees("#warnings", "Failed")
	b.check("object-dark")
	b.do(chromedp.Navigate(w.url))
	b.check("fleet-dark")

	b.follow("header", "Sign out")
	b.sees("h1", "Sign in")
}

func (b *browser) fromTheFleetToTheCause() {
	b.follow("#urgent", "shop/web")
	b.sees("#cause", "In east: ImagePullBackOff", `Failed to pull image "missing": not found`, `"web:1.4" → "missing"`)
	b.sees("#path", "Needs ConfigMap shop/settings", "Policy PropagationPolicy shop/storefront",
		"Rivals PropagationPolicy shop/everything-else lost", "Near misses PropagationPolicy shop/gpus it selects the name wbe",
		"OverridePolicy shop/regions changes 1 of 2")
	b.sees(".stages", "canary Updating", "rest Pending")
	b.sees("#copies", `env[0].value: "EUR" → "USD"`)
	b.check("object")
	b.follow(".title", "History")
	b.sees("#entries", "was created", `"web:1.4" → "missing"`)
	b.check("history")
	b.follow("h1", "shop/web")
}

func (b *browser) intoThePast() {
	b.follow("#cause", "Show the moment before")
	b.sees("#time", "As it was at")
	b.sees(".title", "✓ healthy")
	// The moment stays chosen from page to page.
	for _, page := range []string{"Members", "Policies", "Timeline", "Engine", "Plan", "Fleet"} {
		b.follow("header", page)
		b.sees("h1", page)
		b.sees("#time", "As it was at")
	}
	b.sees("#rows", "shop/web ✓ healthy")
	b.check("past")

	b.await(`(document.getElementById("slider").focus(), document.activeElement.id)`, "slider")
	b.press(kb.Home)
	b.sees("#rows", "No workload is propagated from this namespace at this moment")
	b.await("document.activeElement.id", "slider")
	b.check("empty")
	b.follow("#time", "Back to now")
	b.sees("#time", "Live")
}

// browseTheFleet begins and ends on the fleet's page.
func (w *world) browseTheFleet(b *browser) {
	b.press("/")
	b.await("document.activeElement.id", "search")
	b.fill("#search", "BASK")
	b.press(kb.Enter)
	b.await("location.search", "search=BASK")
	b.sees("#rows", "shop/basket", "1 of 1")
	b.fill("#search", "")
	b.fill("#labels", "tier=back")
	b.press(kb.Enter)
	b.sees("#rows", "shop/mailer", "shop/basket", "3 of 3")
	b.follow("#tiles", "stuck")
	b.sees("#rows", "shop/recommender", "1 of 3")
	b.fill("#labels", "tier in (")
	b.press(kb.Enter)
	b.sees("#problem", "The label selector is invalid")
	b.follow("#problem", "Go to the fleet")

	// The grid follows the members without a reload, and keeps the keyboard's place.
	b.sees("#rows", "shop/search ✓ healthy ✓ 1/1 ✓ 1/1")
	b.await(`(window.loaded = true, document.querySelector("#rows tbody a[href*='/catalog']").focus(), true)`, "true")
	b.press(kb.ArrowRight + kb.ArrowRight + kb.ArrowDown)
	w.kubectl("scale", "-n", "shop", "deploy/search", "--replicas=2")
	b.sees("#rows", "shop/search ✓ healthy ✓ 2/2 ✓ 2/2")
	b.await("window.loaded && document.activeElement.href", "/search?cluster=west")
}

func (b *browser) plans() {
	b.follow("header", "Plan")
	b.fill("#manifest", "kind: [</textarea>"+hostile)
	b.follow(".plan", "Show the plan")
	b.sees("#result", "the text")
	b.await("document.getElementById('manifest').value", "kind: [</textarea>"+hostile)
	b.fill("#manifest", "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: basket, labels: {tier: front}}\n"+
		"spec:\n  replicas: 5\n  selector: {matchLabels: {app: basket}}\n  template:\n    metadata: {labels: {app: basket}}\n"+
		"    spec: {containers: [{name: app, image: 'valkey:9'}]}\n")
	b.follow(".plan", "Show the plan")
	b.sees("#result", "Deployment shop/basket", "In east", `"valkey:8" → "valkey:9"`)
	b.check("plan")
}

func (w *world) tenantBrowses() {
	b := newBrowser(w.t)
	// With one namespace there is nothing to choose.
	b.signIn(w.url, w.tenants[0])
	b.sees("h1", "Fleet namespace shop")
	b.sees("#tiles", "2 unhealthy")
	b.lacks("header", "Members", "Engine")
	b.check("tenant")
	b.fromTheFleetToTheCause()
	b.follow("#cause", "Show the moment before")
	b.sees(".title", "✓ healthy")
	b.follow("#time", "Back to now")
	b.sees("#time", "Live")
	for page, want := range map[string]string{"Fleet": "shop/catalog", "Policies": "shop/storefront", "Timeline": "shop/checkout"} {
		b.follow("header", page)
		b.sees("h1", page)
		b.sees("main", want)
		b.lacks("body", foreign, secret)
	}
	b.plans()
	b.do(chromedp.Navigate(w.url + "/logs/shop/deploy/mailer"))
	b.sees("#log", "panic: no such host")
	for _, path := range []string{"/members", "/engine", "/objects/payroll/deploy/web", "/?namespace=payroll"} {
		b.do(chromedp.Navigate(w.url + path))
		b.sees("#problem", "You may not see this", "Ask its administrator for the role view")
	}
	b.check("forbidden")
	b.follow("#problem", "shop")
	b.sees("h1", "Fleet namespace shop")
}

// ui starts `swell ui`, and returns the address that it prints.
func (w *world) ui(args ...string) string {
	w.t.Helper()
	ui := rig.Start(w.t, "swell", append([]string{"ui", "--no-open"}, args...)...)
	ui.AwaitOutput("?key=")
	return regexp.MustCompile(`http://\S+`).FindString(ui.Output())
}

func (w *world) exportIsBrowsed() {
	export := filepath.Join(w.t.TempDir(), "bug.zip")
	w.swell("export", "-o", export)
	b, address := newBrowser(w.t), w.ui("--log", export)
	keyless, _, _ := strings.Cut(address, "?")
	b.do(chromedp.Navigate(keyless + "?key=wrong"))
	b.sees("#problem", "Open the whole address that swell ui has printed")
	b.do(chromedp.Navigate(address))
	b.await("location.href + '.'", keyless+".")
	b.sees("#time", "Export of")
	b.follow("#urgent", "shop/web")
	b.sees("#cause", "ImagePullBackOff")
	b.follow("header", "Timeline")
	b.sees("#entries", "shop/checkout")

	// From a kubeconfig, it has that user's rights and namespace.
	b.do(chromedp.Navigate(w.ui("--kubeconfig", w.kubeconfig(w.certificate("erin", "shop-team")))))
	b.sees("h1", "Fleet namespace shop")
	b.lacks("body", foreign, secret, "Engine")
	b.fromTheFleetToTheCause()
	b.plans()

	_, output := rig.Run(w.t, "swell", "ui", "--no-open", "--log", export, "--address", "0.0.0.0:0")
	w.wantText(output, "takes one on loopback")
}

func (w *world) consoleGoesAway() {
	b := newBrowser(w.t)
	b.signIn(w.url, w.admin)
	b.sees("#rows", "shop/web")
	w.engine.Stop()
	b.sees("#disconnected", "Disconnected: this is how it was at", "The console does not answer", "swell doctor")
	b.check("disconnected")

	// An aggregated API that is away would fail discovery, and keep a namespace from being deleted.
	w.kubectl("api-resources")
	w.kubectl("create", "namespace", "brief")
	w.kubectl("delete", "namespace", "brief")
	_, output := rig.Run(w.t, "swell", "status", "--kubeconfig", w.hub.Kubeconfig)
	w.wantText(output, "the console at "+w.url+" does not answer")

	// Sessions are in memory.
	w.engine.Again().AwaitReady()
	b.sees("#disconnected", "You are no longer signed in")
}
