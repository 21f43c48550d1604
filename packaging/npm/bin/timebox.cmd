@echo off
rem Runs the Windows binary, without the cost of Node where npm has put its package in one of the two usual places.
setlocal DisableDelayedExpansion
set "timebox_binary="
for %%a in (arm64 x64) do for %%d in ("%~dp0..\.." "%~dp0..\node_modules\@timebox") do (
	if exist "%%~d\timebox-win32-%%a\timebox.exe" set "timebox_binary=%%~d\timebox-win32-%%a\timebox.exe"
)
if defined timebox_binary goto direct
endlocal & node "%~dp0timebox.cjs" %*
exit /b %errorlevel%

:direct
endlocal & "%timebox_binary%" %*
exit /b %errorlevel%
