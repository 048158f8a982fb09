// An addon whose run(SOURCE) makes an isolate, runs that in it, and disposes of it.
#include <node.h>
#include <string>

static void run(const v8::FunctionCallbackInfo<v8::Value> &call)
{
    v8::Isolate *host = call.GetIsolate();
    const std::string source(*v8::String::Utf8Value(host, call[0]));
    auto *platform =
        node::GetMultiIsolatePlatform(node::GetCurrentEnvironment(host->GetCurrentContext()));
    v8::Isolate::CreateParams parameters;
    parameters.array_buffer_allocator = v8::ArrayBuffer::Allocator::NewDefaultAllocator();
    v8::Isolate *guest = v8::Isolate::Allocate();
    platform->RegisterIsolate(guest, node::GetCurrentEventLoop(host));
    v8::Isolate::Initialize(guest, parameters);
    {
        v8::Locker locker(guest);
        v8::Isolate::Scope entered(guest);
        v8::HandleScope handles(guest);
        const auto context = v8::Context::New(guest);
        v8::Context::Scope in_context(context);
        const auto text = v8::String::NewFromUtf8(guest, source.c_str()).ToLocalChecked();
        v8::Script::Compile(context, text).ToLocalChecked()->Run(context).ToLocalChecked();
    }
#if NODE_MAJOR_VERSION >= 24
    platform->DisposeIsolate(guest);
#else
    platform->UnregisterIsolate(guest);
    guest->Dispose();
#endif
}

NODE_MODULE_INIT()
{
    NODE_SET_METHOD(exports, "run", run);
}
