package v8

// kind is a class of V8's instance types. Their numbers depend on how it was built, and so come from its symbols.
type kind uint8

const (
	unknown kind = iota
	text
	symbol
	oddball
	boxedNumber
	hiddenClass
	propertyCell
	contextCell
	scope
	scopeInfo
	sharedInfo
	script
	module
	uncompiled
	bytecode
	code
	instructions
	reaction
	capability
	generatorRequest
	// The rest are JavaScript's objects.
	object
	globalObject
	array
	keyedMap
	weakMap
	promise
	function
	boundFunction
	asyncFunction
	asyncGenerator
)

// typeSymbols has the symbol for each kind that is a single type. Not every version has them all.
var typeSymbols = [...]string{
	symbol:           "Symbol__SYMBOL",
	oddball:          "Oddball__ODDBALL",
	boxedNumber:      "HeapNumber__HEAP_NUMBER",
	hiddenClass:      "Map__MAP",
	propertyCell:     "PropertyCell__PROPERTY_CELL",
	contextCell:      "ContextCell__CONTEXT_CELL",
	scopeInfo:        "ScopeInfo__SCOPE_INFO",
	sharedInfo:       "SharedFunctionInfo__SHARED_FUNCTION_INFO",
	script:           "Script__SCRIPT",
	module:           "SourceTextModule__SOURCE_TEXT_MODULE",
	bytecode:         "BytecodeArray__BYTECODE_ARRAY",
	code:             "Code__CODE",
	instructions:     "InstructionStream__INSTRUCTION_STREAM",
	reaction:         "PromiseReaction__PROMISE_REACTION",
	capability:       "PromiseCapability__PROMISE_CAPABILITY",
	generatorRequest: "AsyncGeneratorRequest__ASYNC_GENERATOR_REQUEST",
	globalObject:     "JSGlobalObject__JS_GLOBAL_OBJECT",
	array:            "JSArray__JS_ARRAY",
	keyedMap:         "JSMap__JS_MAP",
	weakMap:          "JSWeakMap__JS_WEAK_MAP",
	promise:          "JSPromise__JS_PROMISE",
	boundFunction:    "JSBoundFunction__JS_BOUND_FUNCTION",
	asyncFunction:    "JSAsyncFunctionObject__JS_ASYNC_FUNCTION_OBJECT",
	asyncGenerator:   "JSAsyncGeneratorObject__JS_ASYNC_GENERATOR_OBJECT",
}

func readKinds(constant func(symbol string) int) []kind {
	const stringTypes, firstObjectType, allTypes = 128, 1024, 4096
	// Constructors of classes and of the built-in types follow the plain function.
	const functionTypes, uncompiledTypes = 15, 4
	kinds := make([]kind, allTypes)
	mark := func(k kind, first, count int) {
		for number := max(first, stringTypes); number < min(first+count, allTypes); number++ {
			kinds[number] = k
		}
	}
	for number := range stringTypes {
		kinds[number] = text
	}
	mark(object, firstObjectType, allTypes)
	mark(function, constant("v8dbg_type_JSFunction__JS_FUNCTION_TYPE"), functionTypes)
	mark(uncompiled, constant("v8dbg_type_UncompiledDataWithPreparseData__UNCOMPILED_DATA_WITH_PREPARSE_DATA_TYPE"),
		uncompiledTypes)
	firstScope := constant("v8dbg_FirstContextType")
	mark(scope, firstScope, constant("v8dbg_LastContextType")-firstScope+1)
	for k, name := range typeSymbols {
		if name != "" {
			mark(kind(k), constant("v8dbg_type_"+name+"_TYPE"), 1)
		}
	}
	return kinds
}
