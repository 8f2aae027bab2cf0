package notes

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/dbtest"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/secrets"
)

const knownSecret = "correct-horse-battery"

// fixture is a store on a real database and folder.
type fixture struct {
	*Store
	t   testing.TB
	dir string
}

func start(t testing.TB) *fixture {
	t.Helper()
	database := dbtest.Open(t)
	masker := new(secrets.Masker)
	masker.Add(knownSecret)
	dir := t.TempDir()
	return &fixture{New(database, dir, masker, slog.New(slog.DiscardHandler)), t, dir}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (f *fixture) restart() { f.Store = New(f.db, f.dir, f.masker, f.log) }

func (f *fixture) add(scope Scope, texts ...string) (last Note) {
	f.t.Helper()
	for _, text := range texts {
		var err error
		last, err = f.Add(f.t.Context(), InRun, Note{Scope: scope, Text: text, Source: FromPerson})
		must(f.t, err)
	}
	return last
}

func labels(all []Note) []string {
	var texts []string
	for _, n := range all {
		text := n.Text
		if n.Category != "" {
			text = n.Category + ": " + text
		}
		if n.Shared {
			text += " (shared)"
		}
		texts = append(texts, text)
	}
	return texts
}

func (f *fixture) holds(view View, want ...string) {
	f.t.Helper()
	all, _, err := f.List(f.t.Context(), view, "", 1000)
	must(f.t, err)
	if got := slices.Sorted(slices.Values(labels(all))); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		f.t.Fatalf("notes = %q, want %q", got, want)
	}
}

func (f *fixture) search(view View, query string) []string {
	f.t.Helper()
	found, err := f.Search(f.t.Context(), view, query, maxResults)
	must(f.t, err)
	return labels(found)
}

func TestSearchFindsWhatPeopleMean(t *testing.T) {
	f := start(t)
	cases := map[string]string{
		"CAFE zurich":                 "Meet at Café Müller in Zürich",
		"cre\u0300me":                 "She likes crème brûlée",
		"strasse lodz":                "Die Straße in Łódź",
		"baking a cherry pie":         "He baked two pies with cherries",
		"running":                     "Runs on Sundays",
		"我最喜欢什么水果？":                   "我最喜欢的水果是木瓜",
		"猫":                           "うちの猫はタマです",
		"ｺｰﾋｰは？":                      "毎朝コーヒーを飲む",
		"ＡＢＣ１２３":                      "订单abc123已发货",
		"서울":                          "나는 서울에 산다",
		"ΟΔΟΣ":                        "Μένω στην οδός Ερμού",
		`"gate" OR * NEAR(') -- %_ \`: "The gate code is 4711",
		strings.Repeat("lorem ", 200_000) + "which vault?": "The vault is in the cellar",
	}
	for _, text := range cases {
		f.add(Owner(), text)
	}
	for query, want := range cases {
		if got := f.search(Owner().Sees(), query); len(got) == 0 || got[0] != want {
			t.Errorf("search for %.40q = %q, want %q first", query, got, want)
		}
	}
	for _, query := range []string{"", "what is the", "*", "\x00\xff", "quince"} {
		if got := f.search(View{}, query); got != nil {
			t.Errorf("search for %q = %q, want nothing", query, got)
		}
	}
}

func TestRareWordsAndShortNotesRankFirst(t *testing.T) {
	f := start(t)
	long := "blue kettle one two three four five six seven eight nine ten"
	f.add(Owner(), "blue kettle", long, "kettle", "blue sky", "blue sea", "blue moon")
	want := []string{"blue kettle", long, "kettle", "blue moon", "blue sea", "blue sky"}
	if got := f.search(Owner().Sees(), "blue kettles"); !slices.Equal(got, want) {
		t.Errorf("ranking = %q, want %q", got, want)
	}
}

// Across adding, sharing, removing and trimming, and the edge of a block, a search finds exactly what a list has.
func TestTheIndexFollowsTheNotes(t *testing.T) {
	f, random := start(t), rand.New(rand.NewPCG(1, 2))
	_, err := f.write(t.Context(), func(b *batch) error {
		b.seq = blockSize - 20
		_, err := b.insert(Note{ID: "first", Scope: Scope{Principal: "other"}, Text: "first"})
		return err
	})
	must(t, err)
	scopes := []Scope{Owner(), ScopeOf("admin", "ann"), ScopeOf("shop", ""), ScopeOf("shared", "")}
	word := func() string { return fmt.Sprint("w", random.IntN(8)) }
	for range 200 {
		n := Note{Scope: scopes[random.IntN(len(scopes))], Text: word() + " " + word(), Source: FromPerson}
		view := n.Sees()
		switch random.IntN(4) {
		case 0:
			n.Category = "c"
			other := n
			other.Text = word()
			must(t, f.Learn(t.Context(), []Note{n, other}, 1, func(*db.Tx) error { return nil }))
		case 1:
			if newest, _, _ := f.List(t.Context(), n.Holds(), "", 1); newest != nil {
				must(t, f.Remove(t.Context(), InRun, n.Holds(), newest[0].ID))
			}
		default:
			n.Shared = n.Scope == Owner() && random.IntN(2) == 0
			_, err := f.Add(t.Context(), InRun, n)
			must(t, err)
		}
		all, _, err := f.List(t.Context(), view, "", 1000)
		must(t, err)
		if slices.ContainsFunc(all, func(seen Note) bool { return seen.Scope != n.Scope && !seen.Shared }) {
			t.Fatalf("%v sees another's notes: %v", n.Scope, all)
		}
		query := word()
		want := labels(slices.DeleteFunc(all, func(n Note) bool { return !strings.Contains(n.Text, query) }))
		if got := f.search(view, query); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
			t.Fatalf("search for %s = %q, want %q", query, got, want)
		}
	}
}

func TestOnlyReflectionsNotesMakeRoom(t *testing.T) {
	f := start(t)
	learn := func(texts ...string) {
		var found []Note
		for _, text := range texts {
			found = append(found, Note{Scope: Owner(), Category: "facts", Text: text})
		}
		must(t, f.Learn(t.Context(), found, 2, func(*db.Tx) error { return nil }))
	}
	learn("one", "two")
	_, err := f.Add(t.Context(), InRun, Note{Scope: Owner(), Category: "facts", Text: "one", Source: FromPerson})
	must(t, err)
	learn("one", "three", " ", "four")
	f.holds(View{}, "facts: one", "facts: three", "facts: four")
}

func TestBadNotesAreRefused(t *testing.T) {
	f := start(t)
	for _, n := range []Note{
		{Scope: Owner(), Text: " \n\x00"},
		{Scope: Owner(), Text: strings.Repeat("a", MaxText+1)},
		{Scope: Owner(), Text: "a", Category: strings.Repeat("a", MaxCategory+1)},
		{Scope: ScopeOf("owner", "ann"), Text: "a", Shared: true},
	} {
		if _, err := f.Add(t.Context(), InRun, n); !fault.Is(err, fault.Invalid) {
			t.Errorf("Add(%.20q) = %v, want a refusal", n.Text, err)
		}
	}
	f.holds(View{})
}

func TestKeysAreScrubbed(t *testing.T) {
	f, body := start(t), strings.Repeat("a1B2", 9)
	cases := map[string]string{
		"密钥是sk-" + body + "。":                                                           "密钥是[secret]。",
		"it is " + knownSecret:                                                          "it is [secret]",
		"Authorization: Bearer " + body:                                                 "Authorization: Bearer [secret]",
		"postgres://app:p@ss@db.example.com/shop":                                       "postgres://app:[secret]@db.example.com/shop",
		"a -----BEGIN RSA PRIVATE KEY-----\nMIIB\n-----END RSA PRIVATE KEY----- b":      "a [secret] b",
		"-----BEGIN PRIVATE KEY-----\nDEK-Info: AES-128-CBC\n-----END PRIVATE KEY-----": "[secret]",
		"AKIA" + strings.Repeat("Q", 16):                                                "[secret]",
	}
	for _, prefix := range []string{"sk-or-v1-", "sk-ant-api03-", "dop_v1_", "doo_v1_", "dor_v1_", "ghp_", "xoxb-", "AIza", "cast_", "sk_live_"} {
		cases["KEY="+prefix+body+", ok"] = "KEY=[secret], ok"
	}
	for _, harmless := range []string{"a risk-free-and-well-tested-approach with sk-learn", "https://example.com:8080/a@b", "cast_run_duration_seconds"} {
		cases[harmless] = harmless
	}
	for text, want := range cases {
		if got := f.Line(text); got != want || f.Line(got) != got {
			t.Errorf("Line(%q) = %q, want %q", text, got, want)
		}
	}
}

// Anyone who can chat can send these. Going over the text again for each piece would take hours.
func TestALongRequestIsReadOnce(t *testing.T) {
	f := start(t)
	if text, _ := Requested("remember that " + strings.Repeat("!", 4<<20)); len(text) != 4<<20 {
		t.Errorf("%d bytes are to be remembered", len(text))
	}
	for piece, want := range map[string]string{
		"-----BEGIN PRIVATE KEY-----.":             "[secret].",
		"eyJ-AKIA" + strings.Repeat("Q", 16) + "-": "eyJ-[secret]",
		"eyJ-hf_" + strings.Repeat("q", 26) + "-":  "eyJ-[secret]",
	} {
		if got := f.Scrub(strings.Repeat(piece, 4000)); !strings.HasPrefix(got, want) || strings.Contains(got, piece) {
			t.Errorf("%q became %.100q", piece, got)
		}
	}
}

func TestRequested(t *testing.T) {
	for message, want := range map[string]string{
		"remember: my fruit is quince":                  "my fruit is quince",
		"\n REMEMBER : why? is a word":                  "why? is a word",
		"Please remember that I use v1.2":               "I use v1.2",
		"remember this permanently:\nno nuts":           "no nuts",
		"记住：我对花生过敏":                                     "我对花生过敏",
		"请帮我记住：门牌是5号":                                   "门牌是5号",
		"请记住，我对花生过敏！能吃什么？":                              "我对花生过敏！",
		"覚えておいてください：猫はタマです":                             "猫はタマです",
		"覚えておいて、誕生日は5月":                                 "誕生日は5月",
		"remember\u3000：犬はポチ":                           "犬はポチ",
		"记住了吗？":                                         "",
		"记住单词的方法":                                       "",
		"覚えてる？":                                         "",
		"Remember that I am Bo. What is 2+2?":           "I am Bo.",
		"remember that the page is https://a.test/?q=1": "the page is https://a.test/?q=1",
		"Remember that time zones matter":               "time zones matter",
		"Remember that time when...?":                   "",
		"Remember that time we went to Rome":            "",
		"Remember that talk with Dr. Lee? It was good.": "",
		"Remember that song... what was it?":            "",
		"Do you remember that I like tea":               "",
		"remember:":                                     "",
		"remembering: a history":                        "",
	} {
		if got, asked := Requested(message); got != want || asked != (want != "") {
			t.Errorf("Requested(%q) = %q, %t, want %q", message, got, asked, want)
		}
	}
}
