package helm

import (
	"encoding/base64"
	"fmt"
	"maps"
	"reflect"
	"strings"
	"text/template"
	"time"

	"github.com/Masterminds/sprig/v3"

	"github.com/hawser-cd/hawser/internal/script"
)

// maxDraws gives up on a function that can have but one result.
const maxDraws = 32

var realFunctions = sprig.TxtFuncMap()

// certificate has the fields of Sprig's.
type certificate struct{ Cert, Key string }

// standIns replace each function whose result depends on chance or the clock. A result still
// follows from the arguments, so that a change to those changes the digest.
var standIns = template.FuncMap{
	"randAlphaNum": repeated("a"),
	"randAlpha":    repeated("a"),
	"randAscii":    repeated("a"),
	"randNumeric":  repeated("1"),
	"randBytes":    func(count int) string { return base64.StdEncoding.EncodeToString(make([]byte, max(count, 0))) },
	"randInt":      func(least, _ int) int { return least },
	"shuffle":      func(text string) string { return text },
	"uuidv4":       func() string { return "00000000-0000-4000-8000-000000000000" },
	"now":          func() time.Time { return time.Date(2001, time.February, 3, 4, 5, 6, 0, time.UTC) },
	"ago":          func(any) string { return "1h1m1s" },

	"bcrypt":        spelled,
	"htpasswd":      spelled,
	"encryptAES":    spelled,
	"genPrivateKey": spelled,

	"genCA":                    certified,
	"genCAWithKey":             certified,
	"genSelfSignedCert":        certified,
	"genSelfSignedCertWithKey": certified,
	"genSignedCert":            certified,
	"genSignedCertWithKey":     certified,
}

func repeated(character string) func(int) string {
	return func(count int) string { return strings.Repeat(character, max(count, 0)) }
}

func spelled(arguments ...any) string {
	return base64.RawURLEncoding.EncodeToString(fmt.Append(nil, arguments...))
}

func certified(arguments ...any) certificate {
	return certificate{Cert: "cert-" + spelled(arguments...), Key: "key-" + spelled(arguments...)}
}

// Chance governs the template functions whose results differ from one render to the next.
type Chance struct {
	// Fixed replaces them with stand-ins that always give the same result.
	Fixed bool
	// Taken is set once a template has called a real one.
	Taken bool
}

func (c *Chance) functions() template.FuncMap {
	functions := template.FuncMap{"keys": script.SortedKeys, "values": script.SortedValues}
	if c.Fixed {
		maps.Copy(functions, standIns)
		return functions
	}
	for name, standIn := range standIns {
		functions[name] = c.watched(name, reflect.ValueOf(standIn))
	}
	return functions
}

// watched wraps a real function. It draws again on hitting the stand-in's result, which would
// hide that a field is volatile.
func (c *Chance) watched(name string, standIn reflect.Value) any {
	function := reflect.ValueOf(realFunctions[name])
	return reflect.MakeFunc(function.Type(), func(arguments []reflect.Value) []reflect.Value {
		c.Taken = true
		fixed := standIn.Call(arguments)[0].Interface()
		results := function.Call(arguments)
		for draws := 1; draws < maxDraws && results[0].Interface() == fixed; draws++ {
			results = function.Call(arguments)
		}
		return results
	}).Interface()
}
